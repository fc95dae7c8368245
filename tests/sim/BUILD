load("//bazel:rules.bzl", "tutti_library")

tutti_library(
    name = "simulated_job",
    testonly = True,
    srcs = ["simulated_job.cc"],
    hdrs = ["simulated_job.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//comm",
        "//transport/sim",
    ],
)
