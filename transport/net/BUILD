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
        "courier.cc",
        "net_transport.cc",
        "receiving.cc",
        "sending.cc",
    ],
    hdrs = [
        "courier.h",
        "net_transport.h",
        "receiving.h",
        "sending.h",
        "wire.h",
    ],
    deps = [
        ":packet",
        "//transport",
    ],
)
