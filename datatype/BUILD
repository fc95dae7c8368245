load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "datatype",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    # A fused multiply-add rounds differently, and only some CPUs have one.
    copts = ["-ffp-contract=off"],
    textual_hdrs = ["kernels.cc"],  # Highway includes it again for each instruction set.
    visibility = layers_from("datatype"),
    deps = [
        "//base",
        "@absl",
        "@hwy",
    ],
)
