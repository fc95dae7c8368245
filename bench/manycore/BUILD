load("//bazel:rules.bzl", "tutti_mpi_binaries")

tutti_mpi_binaries(
    name = "manycore",
    srcs = [
        "manycore.cc",
        "virtual_cores.cc",
        "virtual_cores.h",
    ],
    linkopts = ["-rdynamic"],
)
