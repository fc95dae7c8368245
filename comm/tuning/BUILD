load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "tuning",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("comm"),
    deps = [
        "//comm:engine",
        "//transport:out_of_band",
    ],
)
