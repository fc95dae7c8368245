load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "ml",
    srcs = glob([
        "*.cc",
        "algorithms/*",
    ]),
    hdrs = glob(["*.h"]),
    # Their flattened functions would swallow all the rest.
    apart = [
        "algorithm.cc",
        "descriptor.cc",
        "fragment.cc",
    ],
    visibility = layers_from("coll/ml"),
    deps = [
        "//base",
        "//coll/sched",
        "//datatype",
        "//topo",
        "//transport",
    ],
)
