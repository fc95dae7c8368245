load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("comm"))

# These two need no engine, so the `tutti` command and the fuzzers link little.
tutti_library(
    name = "status",
    srcs = ["status_socket.cc"],
    hdrs = ["status_socket.h"],
    deps = ["//base"],
)

tutti_library(
    name = "note",
    srcs = ["note.cc"],
    hdrs = ["note.h"],
    deps = [
        "//base",
        "//topo",
    ],
)

_APART = [
    "note.*",
    "status_socket.*",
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
