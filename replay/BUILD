load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("replay"))

# What the C++ API and the MPI drop-in share to put an engine on top of the log.
_ENGINE_SIDE = [
    "collectives.*",
    "open_journal.*",
]

tutti_library(
    name = "log",
    srcs = glob(
        ["*.cc"],
        exclude = _ENGINE_SIDE,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = _ENGINE_SIDE,
    ),
    deps = [
        "//base",
        "//coll/ml:traits",
        "//datatype",
        "//request",
        "@deflate",
    ],
)

tutti_library(
    name = "replay",
    srcs = glob([name.replace("*", "cc") for name in _ENGINE_SIDE]),
    hdrs = glob([name.replace("*", "h") for name in _ENGINE_SIDE]),
    deps = [
        ":log",
        "//coll/ml",
        "//transport:out_of_band",
    ],
)
