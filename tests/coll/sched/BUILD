load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "sched_test",
    srcs = glob(["*.cc"]) + ["//tests/request:manual_request.h"],
    tags = ["asan"],
    deps = [
        "//base",
        "//coll/sched",
    ],
)
