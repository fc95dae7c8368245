load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "shm",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("transport"),
    deps = [
        "//base",
        "//coll/sched",
        "//transport",
        "//transport:out_of_band",
    ],
)
