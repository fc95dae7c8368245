load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "tutti_binary", "tutti_test")

[tutti_binary(
    name = "racer_" + name,
    testonly = True,
    srcs = [
        "api_racer.cc" if name == "api" else "mpi_racer.cc",
        "transcript.h",
    ],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-pthread"],
    local_defines = [
        "MPICH_SKIP_MPICXX",
        "OMPI_SKIP_MPICXX",
    ],
    deps = [
        library,
        "//base",
    ],
) for name, library in {
    "api": "//api",
    "mpich": "@mpich",
    "openmpi": "@openmpi",
}.items()]

tutti_test(
    name = "log_test",
    srcs = [
        "log_test.cc",
        "scratch.h",
        "//tests/request:manual_request.h",
    ],
    tags = ["asan"],
    deps = ["//request/replay"],
)

tutti_test(
    name = "programs_test",
    size = "medium",
    srcs = [
        "programs_test.cc",
        "scratch.h",
        "//tests/tools:expect.h",
    ],
    data = glob(["format_1/*"]) + [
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
