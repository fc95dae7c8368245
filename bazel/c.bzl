"""Programs in C, held to the oldest standard that the C API allows."""

def tutti_c_binary(**kwargs):
    native.cc_binary(
        copts = [
            "-std=c99",
            "-Wall",
            "-Wextra",
            "-Wno-missing-field-initializers",
            "-Wpedantic",
            "-Werror",
        ],
        **kwargs
    )
