# See batch.bzl.
config_setting(
    name = "unbatched",
    define_values = {"batched": "off"},
    visibility = ["//visibility:public"],
)
