load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("transport"))

tutti_library(
    name = "out_of_band",
    srcs = ["out_of_band.cc"],
    hdrs = ["out_of_band.h"],
    deps = ["//base"],
)

tutti_library(
    name = "transport",
    srcs = [
        "loopback.cc",
        "messenger.cc",
        "publication.cc",
    ],
    hdrs = [
        "loopback.h",
        "messenger.h",
        "publication.h",
        "transfer.h",
        "transport.h",
    ],
    deps = [
        "//base",
        "//coll/sched",
        "//datatype",
    ],
)
