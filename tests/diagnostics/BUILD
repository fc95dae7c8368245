load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "diagnostics_test",
    size = "medium",
    srcs = glob(["*_test.cc"]),
    data = [
        "//tests/faults:scene_rank",
        "//tools/gdb",
    ],
    deps = [
        "//comm/diagnostics",
        "//tests/faults:running_job",
        "//tests/sim:simulated_job",
    ],
)
