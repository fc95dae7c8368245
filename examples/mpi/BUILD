load("//bazel:rules.bzl", "tutti_binary")

package(default_visibility = ["//visibility:public"])

[tutti_binary(
    name = "manager_worker_" + family,
    srcs = ["manager_worker.cc"],
    local_defines = [
        "MPICH_SKIP_MPICXX",
        "OMPI_SKIP_MPICXX",
    ],
    deps = ["@" + family],
) for family in [
    "mpich",
    "openmpi",
]]
