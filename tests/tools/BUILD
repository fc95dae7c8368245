load("//bazel:rules.bzl", "tutti_binary", "tutti_test")

exports_files(["expect.h"])

tutti_binary(
    name = "allgather_rank",
    testonly = True,
    srcs = ["allgather_rank.cc"],
    deps = ["//comm/bootstrap"],
)

tutti_test(
    name = "tools_test",
    srcs = [
        "bootstrap_test.cc",
        "command_test.cc",
        "expect.h",
        "run_test.cc",
    ],
    data = [
        ":allgather_rank",
        "//tools:tutti",
    ],
    tags = ["asan"],
    deps = [
        "//base",
        "//comm/bootstrap:pmi_client",
        "//comm/bootstrap:pmi_wire",
        "//tests/support",
        "//topo",
    ],
)
