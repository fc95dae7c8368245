load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("base"),
    deps = ["@absl"],
)
