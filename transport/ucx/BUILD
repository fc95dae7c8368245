load("//bazel:rules.bzl", "layers_from", "tutti_library")

tutti_library(
    name = "ucx",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["ucx_transport.h"],
    ),
    hdrs = ["ucx_transport.h"],
    visibility = layers_from("transport"),
    deps = [
        "//transport:out_of_band",
        "//transport/net",
        "@ucx",
    ],
)
