# See batch.bzl.
config_setting(
    name = "batched",
    define_values = {"batched": "on"},
    visibility = ["//visibility:public"],
)
