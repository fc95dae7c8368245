load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("base"))

# Apart, because the preloaded library links nothing but libc.
_LIBC_ONLY = [
    "file_descriptor.h",
    "headroom.h",
    "loaded_object.h",
    "site_syntax.h",
]

tutti_library(
    name = "libc_only",
    hdrs = _LIBC_ONLY,
)

tutti_library(
    name = "base",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = _LIBC_ONLY,
    ),
    deps = [
        ":libc_only",
        "@absl",
    ],
)
