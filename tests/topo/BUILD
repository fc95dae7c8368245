load("//bazel:rules.bzl", "tutti_test")

tutti_test(
    name = "topo_test",
    srcs = glob(["*.cc"]),
    tags = ["asan"],
    deps = [
        "//base",
        "//topo",
        "//topo:tree",
        "@hwloc",
    ],
)
