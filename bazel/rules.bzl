"""C++ rules with the project's compiler flags, which so hold in other workspaces too."""

load(":batch.bzl", "batch")

COPTS = [
    "-std=c++20",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    # It loads in pairs what was just stored singly, which stalls the processor.
    "-fno-tree-slp-vectorize",
    "-Wall",
    "-Wextra",
    "-Wshadow=local",
    "-Wno-missing-field-initializers",
    "-Werror",
]

# For code that is not timed. Templates and test macros take several times longer to optimise.
UNOPTIMISED = ["-O0", "-U_FORTIFY_SOURCE"]

NO_MPI_CXX_BINDINGS = ["MPICH_SKIP_MPICXX", "OMPI_SKIP_MPICXX"]

ALL_MPI_FAMILIES = ["abi", "mpich", "openmpi"]

# Each folder may include only those before it.
_LAYERS = [
    "base",
    "datatype",
    "topo",
    "request",
    "coll/sched",
    "transport",
    "coll/ml",
    "comm",
    "diagnostics",
    "bootstrap",
    "replay",
    "api",
    "mpi",
    "bench",
    "tools",
    "tests",
    "examples",
]

def layers_from(folder):
    """The visibility of a folder's targets: itself, the later layers and the root package."""
    return ["//:__pkg__"] + ["//%s:__subpackages__" % f for f in _LAYERS[_LAYERS.index(folder):]]

def tutti_library(srcs = [], copts = [], **kwargs):
    native.cc_library(**batch(srcs = srcs, copts = COPTS + copts, linkstatic = True, **kwargs))

def tutti_binary(srcs = [], copts = [], **kwargs):
    native.cc_binary(**batch(srcs = srcs, copts = COPTS + copts, **kwargs))

def tutti_mpi_binaries(name, deps = [], families = ["mpich", "openmpi"], **kwargs):
    """Builds an MPI program as NAME_FAMILY for each family."""
    for family in families:
        tutti_binary(
            name = "%s_%s" % (name, family),
            local_defines = NO_MPI_CXX_BINDINGS,
            deps = deps + ["@" + family],
            **kwargs
        )

def tutti_test(deps, srcs = [], copts = [], size = "small", **kwargs):
    native.cc_test(**batch(
        srcs = srcs,
        copts = COPTS + UNOPTIMISED + copts,
        deps = deps + ["@gtest"],
        linkstatic = True,
        size = size,
        **kwargs
    ))
