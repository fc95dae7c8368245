load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "request",
    srcs = glob(
        ["*.cc"],
        exclude = ["snapshot.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["snapshot.h"],
    ),
    visibility = layers_from("request"),
    deps = ["//base"],
)

tutti_library(
    name = "snapshot",
    srcs = ["snapshot.cc"],
    hdrs = ["snapshot.h"],
    visibility = layers_from("request"),
    deps = [":request"],
)
