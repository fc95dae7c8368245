load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "request",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("request"),
    deps = ["//base"],
)
