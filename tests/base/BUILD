load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "base_test",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
    deps = ["//base"],
)
