load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "transport_test",
    srcs = glob(["*_test.cc"]),
    tags = ["asan"],
    deps = ["//transport"],
)
