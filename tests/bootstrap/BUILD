load("//bazel:rules.bzl", "tutti_binary", "tutti_test")

tutti_binary(
    name = "allgather_rank",
    testonly = True,
    srcs = ["allgather_rank.cc"],
    visibility = ["//tests/tools:__pkg__"],
    deps = ["//bootstrap"],
)

tutti_test(
    name = "bootstrap_test",
    srcs = [
        "bootstrap_test.cc",
        "//tests/tools:expect.h",
    ],
    data = [
        ":allgather_rank",
        "//tools:tutti",
    ],
    tags = ["asan"],
    deps = [
        "//base",
        "//bootstrap:pmi_client",
        "//bootstrap:pmi_wire",
        "//tests/support",
    ],
)

tutti_test(
    name = "startup_test",
    srcs = [
        "introduction_test.cc",
        "large_job_test.cc",
    ],
    deps = ["//bootstrap:startup"],
)
