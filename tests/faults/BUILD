load("//bazel:rules.bzl", "tutti_binary", "tutti_library", "tutti_test")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

tutti_binary(
    name = "scene_rank",
    srcs = [
        "misuse_scenes.cc",
        "scene_rank.cc",
        "scenes.h",
    ],
    deps = ["//api"],
)

tutti_library(
    name = "running_job",
    srcs = ["running_job.cc"],
    hdrs = [
        "expect.h",
        "running_job.h",
    ],
    data = ["//tools:tutti"],
    deps = ["//tests/support"],
)

tutti_test(
    name = "faults_test",
    size = "medium",
    srcs = glob(["*_test.cc"]),
    data = [":scene_rank"],
    tags = ["no-sandbox"],  # The sandbox has only one user.
    deps = [
        ":running_job",
        "//diagnostics:status",
    ],
)
