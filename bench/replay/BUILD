load("//bazel:rules.bzl", "tutti_binary", "tutti_mpi_binaries")

tutti_binary(
    name = "ping_pong_api",
    srcs = [
        "api_ping_pong.cc",
        "time_round_trips.h",
    ],
    deps = ["//api"],
)

tutti_mpi_binaries(
    name = "ping_pong",
    srcs = [
        "mpi_ping_pong.cc",
        "time_round_trips.h",
    ],
)
