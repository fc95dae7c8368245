load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_mpi_binaries", "tutti_test")

package(default_testonly = True)

tutti_mpi_binaries(
    name = "scenes",
    srcs = ["scenes.cc"],
    copts = UNOPTIMISED,
    families = ["openmpi"],
    linkopts = ["-rdynamic"],
)

# `./dev test-verbs` runs this in a guest that has the device.
tutti_test(
    name = "verbs_test",
    srcs = ["verbs_test.cc"],
    data = [
        ":scenes_openmpi",
        "//examples:allreduce",
        "//mpi:runtime",
        "//tests/api:api_rank",
        "//tests/faults:scene_rank",
        "//tests/mpi/random:program_openmpi",
    ],
    tags = ["manual"],
    deps = ["//tests/faults:running_job"],
)
