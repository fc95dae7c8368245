load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "bench_test",
    size = "medium",
    srcs = [
        "command_test.cc",
        "comparison_test.cc",
        "report_test.cc",
        "reports.h",
        "sweep_test.cc",
        "tuning_test.cc",
    ],
    data = [
        "comparison-v1.json",
        "comparison-v2.json",
        "profile-v1.json",
        "sweep-v1.json",
        "tuning-v1.toml",
        "//bench:runtime",
        "//tools:tutti",
    ],
    deps = [
        "//bench:reports",
        "//bench:sweep",
        "//tests/support",
    ],
)

tutti_test(
    name = "model_test",
    size = "medium",
    srcs = ["model_test.cc"],
    data = ["//bench/model"],
    deps = ["//tests/support"],
)
