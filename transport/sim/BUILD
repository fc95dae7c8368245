load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "sim",
    testonly = True,
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("transport"),
    deps = [
        "//topo:tree",
        "//transport/net",
    ],
)
