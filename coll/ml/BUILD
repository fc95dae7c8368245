load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("coll/ml"))

_RULE_FILE = [
    "tuning/rule_file.*",
    "tuning/spelling.*",
]

tutti_library(
    name = "ml",
    srcs = glob(
        ["**/*.cc"],
        exclude = _RULE_FILE,
    ),
    hdrs = glob(
        ["**/*.h"],
        exclude = _RULE_FILE,
    ),
    # Their flattened functions would swallow all the rest.
    apart = [
        "algorithms/table.cc",
        "run/descriptor.cc",
        "run/fragment.cc",
        "run/host_stage.cc",
    ],
    own_batch = ["algorithms"],
    deps = [
        "//base",
        "//coll/sched",
        "//datatype",
        "//topo",
        "//transport",
    ],
)

# For those who need no engine.
tutti_library(
    name = "traits",
    hdrs = ["call/traits.h"],
)

tutti_library(
    name = "rule_file",
    srcs = glob([name.replace("*", "cc") for name in _RULE_FILE]),
    hdrs = glob([name.replace("*", "h") for name in _RULE_FILE]),
    deps = [
        ":ml",
        "//base",
        "//topo",
        "@toml",
    ],
)
