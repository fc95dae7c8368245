load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_binary", "tutti_mpi_binaries", "tutti_test")

tutti_binary(
    name = "racer_api",
    testonly = True,
    srcs = [
        "api_racer.cc",
        "transcript.h",
    ],
    copts = UNOPTIMISED,
    deps = [
        "//api",
        "//base",
    ],
)

tutti_mpi_binaries(
    name = "racer",
    testonly = True,
    srcs = [
        "mpi_racer.cc",
        "transcript.h",
    ],
    copts = UNOPTIMISED,
    linkopts = ["-pthread"],
    deps = ["//base"],
)

tutti_test(
    name = "log_test",
    srcs = [
        "log_test.cc",
        "scratch.h",
        "//tests/request:manual_request.h",
    ],
    tags = ["asan"],
    deps = ["//replay:log"],
)

tutti_test(
    name = "programs_test",
    size = "medium",
    srcs = [
        "programs_test.cc",
        "scratch.h",
        "//tests/tools:expect.h",
    ],
    data = glob(["format_*/*"]) + [
        ":racer_api",
        "//examples:manager_worker",
        "//mpi:runtime",
        "//tools:tutti",
    ] + if_mpich([
        ":racer_mpich",
        "//examples/mpi:manager_worker_mpich",
    ]) + if_openmpi([
        ":racer_openmpi",
        "//examples/mpi:manager_worker_openmpi",
    ]),
    deps = ["//tests/support"],
)
