load("//bazel:rules.bzl", "tutti_library", "tutti_test")

tutti_library(
    name = "simulated_job",
    testonly = True,
    srcs = ["simulated_job.cc"],
    hdrs = ["simulated_job.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//bootstrap:startup",
        "//transport/sim",
    ],
)

tutti_library(
    name = "counted_call",
    testonly = True,
    srcs = [
        "cost.cc",
        "counted_call.cc",
    ],
    hdrs = [
        "cost.h",
        "counted_call.h",
    ],
    deps = [
        ":simulated_job",
        "@gtest",
    ],
)

tutti_test(
    name = "cost_test",
    size = "medium",
    srcs = ["cost_test.cc"],
    args = ["--gtest_filter=-AtScale.*"],
    deps = [":counted_call"],
)

# 4,096 ranks, which take some GiB of memory.
sh_test(
    name = "scale_test",
    size = "large",
    srcs = [":cost_test"],
    args = ["--gtest_filter=AtScale.*"],
)

tutti_test(
    name = "plan_test",
    size = "medium",
    srcs = ["plan_test.cc"],
    deps = [":counted_call"],
)

tutti_test(
    name = "neighbors_test",
    srcs = ["neighbors_test.cc"],
    tags = ["asan"],
    deps = [":simulated_job"],
)
