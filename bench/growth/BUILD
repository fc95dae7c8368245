load("//bazel:rules.bzl", "tutti_binary", "tutti_mpi_binaries")

tutti_mpi_binaries(
    name = "growth",
    srcs = ["growth.cc"],
)

tutti_binary(
    name = "empty_session",
    srcs = ["empty_session.cc"],
    deps = ["//api"],
)
