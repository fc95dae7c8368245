load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "datatype",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    batched = False,
    # A fused multiply-add rounds differently, and only some CPUs have one.
    copts = ["-ffp-contract=off"],
    # Highway includes them again for each instruction set.
    textual_hdrs = [
        "copy.cc",
        "kernels.cc",
    ],
    visibility = layers_from("datatype"),
    deps = [
        "//base",
        "@absl",
        "@hwy",
    ],
)
