load("//bazel:rules.bzl", "tutti_library", "tutti_test")

tutti_library(
    name = "exchange",
    testonly = True,
    srcs = ["exchange.cc"],
    hdrs = ["exchange.h"],
    deps = ["//transport"],
)

tutti_test(
    name = "net_test",
    srcs = [
        "forked_ranks.cc",
        "forked_ranks.h",
        "protocol_test.cc",
        "ucx_test.cc",
    ],
    tags = ["asan"],
    deps = [
        ":exchange",
        "//transport/sim",
        "//transport/ucx",
    ],
)
