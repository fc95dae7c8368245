load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("base"))

tutti_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = ["loaded_object.h"],
    ),
    deps = ["@absl"],
)

# Apart, because the preloaded library links nothing but libc.
tutti_library(
    name = "loaded_object",
    hdrs = ["loaded_object.h"],
)
