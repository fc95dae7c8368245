load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "ml",
    srcs = glob([
        "*.cc",
        "algorithms/*",
    ]),
    hdrs = glob(["*.h"]),
    batched = False,  # As one source, its flattened functions would swallow all the rest.
    visibility = layers_from("coll/ml"),
    deps = [
        "//base",
        "//coll/sched",
        "//datatype",
        "//topo",
        "//transport",
    ],
)
