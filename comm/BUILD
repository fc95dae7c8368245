load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "comm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("comm"),
    deps = [
        "//base",
        "//coll/ml",
        "//coll/sched",
        "//request",
        "//topo",
        "//transport",
        "//transport/shm",
    ],
)
