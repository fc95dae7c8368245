load("//bazel:rules.bzl", "layers_from", "tutti_library")

# What the C++ API and the MPI drop-in share between the engine and request/replay.
tutti_library(
    name = "replay",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = layers_from("api"),
    deps = [
        "//coll/ml",
        "//request/replay",
        "//transport:out_of_band",
    ],
)
