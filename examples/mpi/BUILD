load("//bazel:rules.bzl", "tutti_mpi_binaries")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "sources",
    srcs = glob(["*.cc"]),
)

tutti_mpi_binaries(
    name = "library",
    srcs = ["library.cc"],
    deps = ["//api"],
)

tutti_mpi_binaries(
    name = "manager_worker",
    srcs = ["manager_worker.cc"],
)
