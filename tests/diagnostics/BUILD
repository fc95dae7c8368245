load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "tutti_mpi_binaries", "tutti_test")

tutti_mpi_binaries(
    name = "mpi_rank",
    testonly = True,
    srcs = ["mpi_rank.cc"],
)

tutti_mpi_binaries(
    name = "mpi_scenes",
    testonly = True,
    srcs = ["mpi_scenes.cc"],
)

tutti_test(
    name = "diagnostics_test",
    size = "medium",
    srcs = glob(["*_test.cc"]) + glob(["*.h"]),
    data = [
        "//:packaging/modulefile",
        "//bench:runtime",
        "//examples:allreduce",
        "//mpi:runtime",
        "//tests/faults:scene_rank",
        "//tools/gdb",
    ] + if_mpich([
        ":mpi_rank_mpich",
        ":mpi_scenes_mpich",
    ]) + if_openmpi([
        ":mpi_rank_openmpi",
        ":mpi_scenes_openmpi",
    ]),
    deps = [
        "//diagnostics",
        "//tests/faults:running_job",
        "//tests/transport/sim:simulated_job",
    ],
)
