# See batch.bzl.
config_setting(
    name = "unbatched",
    define_values = {"batched": "off"},
    visibility = ["//visibility:public"],
)

config_setting(
    name = "sanitized",
    define_values = {"sanitized": "on"},
    visibility = ["//visibility:public"],
)
