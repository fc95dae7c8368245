load("//bazel:rules.bzl", "tutti_binary", "tutti_library")
load("//bazel:version.bzl", "VERSION")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = glob(["include/tutti/*.h"]),
)

tutti_library(
    name = "api",
    srcs = glob([
        "*.cc",
        "*.h",
        "c/*",
    ]),
    hdrs = [":headers"],
    includes = ["include"],
    deps = [
        "//replay",
        "//bootstrap:allgather_exchange",
        "//bootstrap:startup",
        "//bootstrap",
    ],
    alwayslink = True,
)

tutti_binary(
    name = "libtutti.so",
    linkopts = [
        "-Wl,-soname,libtutti.so." + VERSION.split(".")[0],
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":api",
    ],
)
