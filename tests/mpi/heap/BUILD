load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_binary", "tutti_mpi_binaries", "tutti_test")

tutti_mpi_binaries(
    name = "program",
    testonly = True,
    srcs = ["heap_program.cc"],
    # The optimiser would remove allocations, and stores that only a child reads.
    copts = UNOPTIMISED + [
        "-fno-builtin",
    ],
    linkopts = ["-pthread"],
)

tutti_binary(
    name = "libother_allocator.so",
    testonly = True,
    srcs = ["other_allocator.cc"],
    linkshared = True,
)

tutti_test(
    name = "heap_test",
    srcs = ["heap_test.cc"],
    data = [
        ":libother_allocator.so",
        "//mpi:runtime",
        "//tools:tutti",
    ] + if_mpich([":program_mpich"]) + if_openmpi([":program_openmpi"]),
    deps = ["//tests/support"],
)
