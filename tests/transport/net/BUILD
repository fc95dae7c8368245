load("//bazel:rules.bzl", "tutti_binary", "tutti_library", "tutti_test")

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
        "library_test.cc",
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

tutti_binary(
    name = "link_bytes_rank",
    testonly = True,
    srcs = ["link_bytes_rank.cc"],
    deps = [
        "//bootstrap:startup",
        "//bootstrap",
    ],
)

tutti_test(
    name = "link_bytes_test",
    srcs = ["link_bytes_test.cc"],
    data = [
        ":link_bytes_rank",
        "//tests/support:pretend-hosts",
    ],
    deps = ["//tests/support"],
)
