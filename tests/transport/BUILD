load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "match_queue_test",
    srcs = ["match_queue_test.cc"],
    tags = ["asan"],
    deps = ["//transport"],
)
