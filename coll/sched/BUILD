load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "sched",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-pthread"],
    visibility = layers_from("coll/sched"),
    deps = [
        "//base",
        "//request",
    ],
)
