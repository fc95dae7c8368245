load("//bazel:rules.bzl", "tutti_mpi_binaries")

package(default_visibility = ["//visibility:public"])

tutti_mpi_binaries(
    name = "manager_worker",
    srcs = ["manager_worker.cc"],
)
