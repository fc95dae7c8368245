load("@pmix//:found.bzl", if_pmix = "if_found")
load("//bazel:rules.bzl", "layers_from", "tutti_library")

package(default_visibility = layers_from("bootstrap"))

# Builds a rank's engine, given a way to exchange bytes with the other ranks.
tutti_library(
    name = "startup",
    srcs = [
        "introduction.cc",
        "startup.cc",
    ],
    hdrs = [
        "introduction.h",
        "startup.h",
    ],
    deps = [
        "//coll/ml:rule_file",
        "//comm",
        "//diagnostics",
        "//transport:out_of_band",
        "//transport/net",
        "//transport/ucx",
    ],
)

# How a rank finds the others.
tutti_library(
    name = "bootstrap",
    srcs = [
        "launcher.cc",
        "pmix_client.h",
    ] + if_pmix(
        ["pmix_client.cc"],
        ["pmix_absent.cc"],
    ),
    hdrs = ["launcher.h"],
    linkopts = ["-ldl"],
    deps = [
        ":pmi_client",
        "//base",
        "//transport:out_of_band",
    ] + if_pmix(["@pmix//:headers"]),
)

tutti_library(
    name = "allgather_exchange",
    srcs = ["allgather_exchange.cc"],
    hdrs = ["allgather_exchange.h"],
    deps = [
        "//base",
        "//transport:out_of_band",
    ],
)

tutti_library(
    name = "pmi_client",
    srcs = [
        "pmi_client.cc",
        "store_exchange.cc",
    ],
    hdrs = [
        "pmi_client.h",
        "store_exchange.h",
    ],
    deps = [
        ":pmi_wire",
        "//base",
        "//transport:out_of_band",
    ],
)

tutti_library(
    name = "pmi_wire",
    srcs = ["pmi_wire.cc"],
    hdrs = ["pmi_wire.h"],
    deps = ["//base"],
)

# The other side: a launcher for ranks on this host.
tutti_library(
    name = "local_job",
    srcs = [
        "local_job.cc",
        "pmi_server.cc",
        "pmi_server.h",
        "supervisor.cc",
        "supervisor.h",
    ],
    hdrs = ["local_job.h"],
    deps = [
        ":pmi_wire",
        ":processes",
        "//base",
        "//topo",
    ],
)

tutti_library(
    name = "processes",
    srcs = ["processes.cc"],
    hdrs = ["processes.h"],
    deps = ["//base"],
)
