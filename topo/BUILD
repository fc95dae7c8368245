load("//bazel:rules.bzl", "layers_from", "tutti_library")

TREE_SOURCES = ["tree.cc"]

TREE_HEADERS = [
    "place.h",
    "tree.h",
]

tutti_library(
    name = "tree",
    srcs = TREE_SOURCES,
    hdrs = TREE_HEADERS,
    visibility = layers_from("topo"),
)

tutti_library(
    name = "topo",
    srcs = glob(
        ["*.cc"],
        exclude = TREE_SOURCES,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = TREE_HEADERS,
    ),
    visibility = layers_from("topo"),
    deps = [
        ":tree",
        "//base",
        "@absl",
        "@hwloc",
    ],
)
