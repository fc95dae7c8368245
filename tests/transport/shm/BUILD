load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "shm_test",
    srcs = [
        "parts_test.cc",
        "transport_test.cc",
    ],
    tags = ["asan"],
    deps = ["//transport/shm"],
)
