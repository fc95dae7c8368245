load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("comm"))

tutti_library(
    name = "tuning",
    srcs = ["load.cc"],
    hdrs = ["load.h"],
    deps = [
        ":rule_file",
        "//comm:engine",
        "//transport:out_of_band",
    ],
)

tutti_library(
    name = "rule_file",
    srcs = [
        "rule_file.cc",
        "words.cc",
    ],
    hdrs = [
        "foresee.h",
        "rule_file.h",
        "words.h",
    ],
    deps = [
        "//base",
        "//coll/ml",
        "//topo",
        "@toml",
    ],
)
