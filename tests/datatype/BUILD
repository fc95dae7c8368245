load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "datatype_test",
    srcs = glob(["*.cc"]),
    copts = ["-ffp-contract=off"],
    tags = ["asan"],
    deps = [
        "//base",
        "//datatype",
        "@hwy",
    ],
)
