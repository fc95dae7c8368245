load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_binary", "tutti_library")
load("//bazel:version.bzl", "VERSION")

tutti_binary(
    name = "tutti",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["command_line.*"],
    ),
    local_defines = ["RELEASE_VERSION=\\\"%s\\\"" % VERSION],
    visibility = ["//visibility:public"],
    deps = [
        ":command_line",
        "//base",
        "//bench:reports",
        "//bench:sweep",
        "//bootstrap:startup",
        "//bootstrap",
        "//bootstrap:local_job",
        "//bootstrap:processes",
        "//diagnostics",
        "//diagnostics:status",
        "//replay:log",
        "//topo",
        "//transport/ucx",
        "@hwloc",
    ],
)

tutti_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = ["command_line.h"],
    copts = UNOPTIMISED + [
        "-fno-sanitize=all",
    ],
    deps = [
        "//base",
        "@cli11",
    ],
)
