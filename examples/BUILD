load("//bazel:rules.bzl", "tutti_binary")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)

tutti_binary(
    name = "allreduce",
    srcs = ["allreduce.cc"],
    deps = ["//api"],
)
