load("//bazel:rules.bzl", "tutti_library")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(
    ["pretend-hosts"],
    visibility = [
        "//bench/model:__pkg__",
        "//tests:__subpackages__",
    ],
)

tutti_library(
    name = "support",
    testonly = True,
    srcs = [
        "launch.cc",
        "process.cc",
    ],
    hdrs = [
        "launch.h",
        "process.h",
    ],
    deps = [
        "//base",
        "//bootstrap:processes",
    ],
)
