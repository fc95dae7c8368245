load("//bazel:rules.bzl", "tutti_test")

exports_files(["expect.h"])

tutti_test(
    name = "tools_test",
    srcs = [
        "command_test.cc",
        "expect.h",
        "run_test.cc",
    ],
    data = [
        "//tests/bootstrap:allgather_rank",
        "//tools:tutti",
    ],
    tags = ["asan"],
    deps = [
        "//base",
        "//tests/support",
        "//topo",
    ],
)
