load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("comm"))

tutti_library(
    name = "engine",
    srcs = glob(
        ["*.cc"],
        exclude = ["startup.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["startup.h"],
    ),
    deps = [
        "//base",
        "//coll/ml",
        "//coll/sched",
        "//request",
        "//topo",
        "//transport",
        "//transport/shm",
    ],
)

tutti_library(
    name = "comm",
    srcs = ["startup.cc"],
    hdrs = ["startup.h"],
    deps = [
        ":engine",
        "//comm/diagnostics",
        "//comm/tuning",
        "//transport:out_of_band",
        "//transport/ucx",
    ],
)
