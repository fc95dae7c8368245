"""Everything Tutti takes from the system. A workspace that depends on Tutti calls this too."""

load(":mpi_abi.bzl", "mpi_abi")
load(":offline.bzl", "offline_repositories")
load(":pkg_config.bzl", "pkg_config")
load(":zydis.bzl", "zydis")

_REQUIRED = {
    "absl": ["absl_status", "absl_statusor", "absl_strings", "absl_str_format", "absl_flat_hash_map"],
    "benchmark": ["benchmark"],
    "cli11": ["CLI11"],
    "deflate": ["libdeflate"],
    "gtest": ["gmock", "gtest_main"],
    "hwloc": ["hwloc"],
    "hwy": ["libhwy"],
    "json": ["nlohmann_json"],
    "symbolize": ["absl_symbolize"],
    "toml": ["tomlplusplus"],
    "ucx": ["ucx"],
}

# The package, and what is left out without it.
_OPTIONAL = {
    "mpich": ("mpich", "the adapter for the MPICH family"),
    "openmpi": ("ompi-c", "the adapter for Open MPI"),
    "pmix": ("pmix", "start-up under PMIx launchers"),
}

def tutti_dependencies(offline = True):
    """Declares the repositories that the calling workspace has not declared itself.

    Args:
      offline: also stand in for Bazel's own rule sets, so that nothing is downloaded.
    """
    if offline:
        offline_repositories()
    for name, packages in _REQUIRED.items():
        if not native.existing_rule(name):
            pkg_config(name = name, packages = packages)
    for name, (package, feature) in _OPTIONAL.items():
        if not native.existing_rule(name):
            pkg_config(name = name, packages = [package], optional_for = feature)
    if not native.existing_rule("abi"):
        mpi_abi(name = "abi")
    if not native.existing_rule("zydis"):
        zydis(name = "zydis")
