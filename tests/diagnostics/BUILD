load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "tutti_binary", "tutti_test")

[tutti_binary(
    name = "mpi_rank_" + family,
    testonly = True,
    srcs = ["mpi_rank.cc"],
    local_defines = [
        "MPICH_SKIP_MPICXX",
        "OMPI_SKIP_MPICXX",
    ],
    deps = ["@" + family],
) for family in [
    "mpich",
    "openmpi",
]]

tutti_test(
    name = "diagnostics_test",
    size = "medium",
    srcs = glob(["*_test.cc"]) + ["inspect.h"],
    data = [
        "//mpi:runtime",
        "//tests/faults:scene_rank",
        "//tools/gdb",
    ] + if_mpich([":mpi_rank_mpich"]) + if_openmpi([":mpi_rank_openmpi"]),
    deps = [
        "//comm/diagnostics",
        "//tests/faults:running_job",
        "//tests/sim:simulated_job",
    ],
)
