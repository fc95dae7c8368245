load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "NO_MPI_CXX_BINDINGS", "UNOPTIMISED", "layers_from", "tutti_binary", "tutti_library")

package(default_visibility = layers_from("bench"))

tutti_library(
    name = "case",
    srcs = ["case.cc"],
    hdrs = [
        "case.h",
        "contender.h",
        "native_mpi.h",
        "results.h",
    ],
    deps = [
        "//coll/ml:rule_file",
        "//transport:out_of_band",
    ],
)

tutti_library(
    name = "sweep",
    srcs = [
        "engine_contender.cc",
        "load_mpi.cc",
        "machine.cc",
        "measure.cc",
        "plan.cc",
        "sweep.cc",
    ],
    hdrs = [
        "engine_contender.h",
        "load_mpi.h",
        "machine.h",
        "measure.h",
        "plan.h",
        "sweep.h",
    ],
    linkopts = ["-ldl"],
    deps = [
        ":case",
        ":workload",
        "//diagnostics:profile",
        "//comm",
    ],
)

tutti_library(
    name = "workload",
    srcs = ["workload.cc"],
    hdrs = ["workload.h"],
    # Writing and reading fresh buffers is timed, so it has to run at the speed of memory.
    copts = ["-O3"],
    deps = [
        ":case",
        "//transport/shm",
    ],
)

tutti_library(
    name = "reports",
    srcs = [
        "chart.cc",
        "html.cc",
        "json.cc",
        "link_fit.cc",
        "plots.cc",
        "table.cc",
        "tune.cc",
    ],
    hdrs = [
        "chart.h",
        "html.h",
        "json.h",
        "link_fit.h",
        "plots.h",
        "table.h",
        "tune.h",
    ],
    copts = UNOPTIMISED,
    deps = [
        ":case",
        "//diagnostics:reports",
        "@json",
    ],
)

tutti_binary(
    name = "micro",
    srcs = ["micro.cc"],
    deps = [
        "//comm",
        "@benchmark",
    ],
)

[tutti_binary(
    name = "libtutti_bench_%s.so" % family,
    srcs = ["mpi_plugin.cc"],
    linkshared = True,
    local_defines = NO_MPI_CXX_BINDINGS,
    deps = [
        ":case",
        "//mpi:native_exchange",
        "@%s//:headers" % family,
    ],
) for family in [
    "mpich",
    "openmpi",
]]

# Installed in lib/tutti/.
filegroup(
    name = "runtime",
    srcs = if_mpich([":libtutti_bench_mpich.so"]) + if_openmpi([":libtutti_bench_openmpi.so"]),
)
