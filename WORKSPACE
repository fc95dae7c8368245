workspace(name = "tutti")

load("//bazel:offline.bzl", "offline_repositories")
load("//bazel:pkg_config.bzl", "pkg_config")

offline_repositories()

pkg_config(name = "absl", packages = ["absl_status", "absl_statusor", "absl_strings", "absl_str_format", "absl_flat_hash_map"])
pkg_config(name = "gtest", packages = ["gmock", "gtest_main"])
pkg_config(name = "hwloc", packages = ["hwloc"])
pkg_config(name = "hwy", packages = ["libhwy"])
pkg_config(name = "ucx", packages = ["ucx"])
pkg_config(name = "pmix", packages = ["pmix"])
pkg_config(name = "openmpi", packages = ["ompi-c"])
pkg_config(name = "mpich", packages = ["mpich"])
pkg_config(name = "cli11", packages = ["CLI11"])
pkg_config(name = "toml", packages = ["tomlplusplus"])
pkg_config(name = "json", packages = ["nlohmann_json"])
pkg_config(name = "benchmark", packages = ["benchmark"])
