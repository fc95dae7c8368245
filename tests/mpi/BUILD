load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "tutti_binary", "tutti_test")

[tutti_binary(
    name = "program_" + family,
    testonly = True,
    srcs = glob(["*_cases.cc"]) + [
        "cases.h",
        "mpi_program.cc",
    ],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-pthread"],
    deps = ["@" + family],
) for family in [
    "mpich",
    "openmpi",
]]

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
