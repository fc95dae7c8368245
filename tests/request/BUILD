load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "request_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    tags = ["asan"],
    deps = [
        "//base",
        "//coll/sched",
        "//request",
    ],
)
