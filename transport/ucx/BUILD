load("//bazel:rules.bzl", "layers_from", "tutti_library")

_HEADERS = [
    "fabric.h",
    "library.h",
    "ucx_transport.h",
    "user_config.h",
]

tutti_library(
    name = "ucx",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = _HEADERS,
    ),
    hdrs = _HEADERS,
    linkopts = ["-ldl"],
    visibility = layers_from("transport"),
    deps = [
        "//transport:out_of_band",
        "//transport/net",
        "@ucx//:headers",
    ],
)
