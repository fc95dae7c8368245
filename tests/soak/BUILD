load("//bazel:rules.bzl", "tutti_binary")

package(default_testonly = True)

tutti_binary(
    name = "soak",
    srcs = ["soak.cc"],
    data = [":soak_rank"],
    deps = [
        "//tests/coll/ml:cases",
        "//tests/faults:running_job",
    ],
)

tutti_binary(
    name = "soak_rank",
    srcs = ["soak_rank.cc"],
    deps = [
        "//bootstrap",
        "//tests/coll/ml:cases",
    ],
)

sh_test(
    name = "short_soak",
    size = "small",
    srcs = [":soak"],
    args = ["2 2000 1"],
)
