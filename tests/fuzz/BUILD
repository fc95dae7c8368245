load("//bazel:rules.bzl", "tutti_library")

# These keep the fuzzers compiling. tests/fuzz/run links them with libFuzzer and runs them.
[tutti_library(
    name = name,
    testonly = True,
    srcs = [name + "_fuzzer.cc"],
    deps = [parser],
) for name, parser in {
    "log": "//request/replay",
    "note": "//comm/diagnostics:note",
    "packet": "//transport/net:packet",
    "pmi": "//comm/bootstrap:pmi_client",
    "settings": "//base",
}.items()]
