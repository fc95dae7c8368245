load("//bazel:rules.bzl", "tutti_test")

exports_files(["manual_request.h"])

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
