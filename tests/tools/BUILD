load("//bazel:rules.bzl", "tutti_binary")

tutti_binary(
    name = "allgather_rank",
    testonly = True,
    srcs = ["allgather_rank.cc"],
    deps = ["//comm/bootstrap"],
)
