load("//bazel:c.bzl", "tutti_c_binary")
load("//bazel:rules.bzl", "tutti_binary")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "sources",
    srcs = ["CMakeLists.txt"] + glob([
        "*.c",
        "*.cc",
    ]),
)

tutti_binary(
    name = "allreduce",
    srcs = ["allreduce.cc"],
    deps = ["//api"],
)

tutti_c_binary(
    name = "allreduce_c",
    srcs = ["allreduce.c"],
    deps = ["//api"],
)

tutti_binary(
    name = "jacobi",
    srcs = ["jacobi.cc"],
    deps = ["//api"],
)

tutti_binary(
    name = "recovery",
    srcs = ["recovery.cc"],
    deps = ["//api"],
)

tutti_binary(
    name = "manager_worker",
    srcs = ["manager_worker.cc"],
    deps = ["//api"],
)
