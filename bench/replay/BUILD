load("//bazel:rules.bzl", "tutti_binary")

[tutti_binary(
    name = "ping_pong_" + name,
    srcs = [
        "api_ping_pong.cc" if name == "api" else "mpi_ping_pong.cc",
        "time_round_trips.h",
    ],
    local_defines = [
        "MPICH_SKIP_MPICXX",
        "OMPI_SKIP_MPICXX",
    ],
    deps = [library],
) for name, library in {
    "api": "//api",
    "mpich": "@mpich",
    "openmpi": "@openmpi",
}.items()]
