load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("transport"))

tutti_library(
    name = "out_of_band",
    srcs = [
        "host_link.cc",
        "out_of_band.cc",
    ],
    hdrs = [
        "host_link.h",
        "out_of_band.h",
    ],
    deps = ["//base"],
)

tutti_library(
    name = "transport",
    srcs = [
        "board.cc",
        "loopback.cc",
        "messenger.cc",
    ],
    hdrs = [
        "board.h",
        "loopback.h",
        "match_queue.h",
        "messenger.h",
        "transfer.h",
        "transport.h",
    ],
    deps = [
        "//base",
        "//coll/sched",
        "//datatype",
    ],
)
