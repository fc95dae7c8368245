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
    srcs = ["counted_call.cc"],
    hdrs = ["counted_call.h"],
    deps = [
        ":simulated_job",
        "@gtest",
    ],
)

tutti_test(
    name = "cost_test",
    size = "medium",
    srcs = [
        "full_host_test.cc",
        "many_hosts_test.cc",
    ],
    deps = [":counted_call"],
)

tutti_test(
    name = "neighbors_test",
    srcs = ["neighbors_test.cc"],
    tags = ["asan"],
    deps = [":simulated_job"],
)

tutti_test(
    name = "scale_test",
    srcs = ["scale_test.cc"],
    local_defines = ["CORES_PER_PACKAGE=2"],
    deps = [":simulated_job"],
)

# 4,096 ranks: bazel run //tests/transport/sim:full_scale
tutti_test(
    name = "full_scale",
    size = "large",
    srcs = ["scale_test.cc"],
    local_defines = ["CORES_PER_PACKAGE=32"],
    tags = ["manual"],
    deps = [":simulated_job"],
)
