load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_mpi_binaries", "tutti_test")

tutti_mpi_binaries(
    name = "program",
    testonly = True,
    srcs = glob(["*_cases.cc"]) + [
        "cases.h",
        "mpi_program.cc",
    ],
    copts = UNOPTIMISED,
    linkopts = ["-pthread"],
)

tutti_test(
    name = "drop_in_test",
    size = "medium",
    srcs = ["drop_in_test.cc"],
    data = [
        "bindings.F90",
        "collectives.py",
        "//mpi:runtime",
        "//tools:tutti",
    ] + if_mpich([":program_mpich"]) + if_openmpi([":program_openmpi"]),
    deps = ["//tests/support"],
)
