load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("transport"))

tutti_library(
    name = "packet",
    srcs = ["packet.cc"],
    hdrs = ["packet.h"],
    deps = ["//transport"],
)

tutti_library(
    name = "net",
    srcs = [
        "net_transport.cc",
        "receive_state.cc",
        "send_queue.cc",
        "send_state.cc",
    ],
    hdrs = [
        "message_table.h",
        "net_transport.h",
        "receive_state.h",
        "send_queue.h",
        "send_state.h",
        "wire.h",
    ],
    deps = [
        ":packet",
        "//transport",
    ],
)
