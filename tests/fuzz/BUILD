load("//bazel:rules.bzl", "tutti_library")

# These keep the fuzzers compiling. tests/fuzz/run links them with libFuzzer and runs them.
[tutti_library(
    name = name,
    testonly = True,
    srcs = [name + "_fuzzer.cc"],
    deps = [parser],
) for name, parser in {
    "log": "//replay:log",
    "control_message": "//diagnostics:control_message",
    "packet": "//transport/net:packet",
    "pmi": "//bootstrap:pmi_client",
    "settings": "//base",
}.items()]
