load("//bazel:rules.bzl", "UNOPTIMISED", "layers_from", "tutti_library")
load("//bazel:version.bzl", "VERSION")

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

_REPORTS = [
    "profile/overview.*",
    "profile/profile_*",
    "profile/summary.*",
    "report/*",
]

tutti_library(
    name = "profile",
    srcs = ["profile/profile.cc"],
    hdrs = ["profile/profile.h"],
    deps = ["//coll/ml"],
)

tutti_library(
    name = "reports",
    srcs = [name for name in glob(_REPORTS) if name.endswith(".cc")],
    hdrs = [name for name in glob(_REPORTS) if name.endswith(".h")],
    copts = UNOPTIMISED,
    deps = [
        ":profile",
        "//coll/ml:rule_file",
        "@json",
    ],
)

_APART = _REPORTS + [
    "profile/profile.*",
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
    local_defines = ["RELEASE_VERSION=\\\"%s\\\"" % VERSION],
    deps = [
        ":control_message",
        ":reports",
        ":status",
        "//comm",
        "//request:snapshot",
        "@symbolize",
    ],
)
