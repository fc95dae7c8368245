load("//bazel:rules.bzl", "layers_from", "tutti_library")

# Highway includes them again for each instruction set.
_FOR_EACH_TARGET = [
    "copy_loops.cc",
    "kernels.cc",
]

tutti_library(
    name = "datatype",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    apart = _FOR_EACH_TARGET,
    # A fused multiply-add rounds differently, and only some CPUs have one.
    copts = ["-ffp-contract=off"],
    textual_hdrs = _FOR_EACH_TARGET,
    visibility = layers_from("datatype"),
    deps = [
        "//base",
        "@absl",
        "@hwy",
    ],
)
