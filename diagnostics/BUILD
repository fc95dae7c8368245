load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("diagnostics"))

# These two need no engine, so the `tutti` command and the fuzzers link little.
tutti_library(
    name = "status",
    srcs = glob(["status/status_*.cc"]),
    hdrs = glob(["status/status_*.h"]),
    deps = ["//base"],
)

tutti_library(
    name = "control_message",
    srcs = ["watchdog/control_message.cc"],
    hdrs = ["watchdog/control_message.h"],
    deps = ["//base"],
)

_APART = [
    "status/status_*",
    "watchdog/control_message.*",
]

tutti_library(
    name = "diagnostics",
    srcs = glob(
        ["**/*.cc"],
        exclude = _APART,
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = _APART,
    ),
    deps = [
        ":control_message",
        ":status",
        "//comm",
        "//request:snapshot",
    ],
)
