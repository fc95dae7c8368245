load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("comm"))

# These two need no engine, so the `tutti` command and the fuzzers link little.
tutti_library(
    name = "status",
    srcs = glob(["status_*.cc"]),
    hdrs = glob(["status_*.h"]),
    deps = ["//base"],
)

tutti_library(
    name = "note",
    srcs = ["note.cc"],
    hdrs = ["note.h"],
    deps = ["//base"],
)

_APART = [
    "note.*",
    "status_*",
]

tutti_library(
    name = "diagnostics",
    srcs = glob(
        ["*.cc"],
        exclude = _APART,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = _APART,
    ),
    deps = [
        ":note",
        ":status",
        "//comm:engine",
        "//request:snapshot",
        "//transport:out_of_band",
    ],
)
