load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "NO_MPI_CXX_BINDINGS", "layers_from", "tutti_binary", "tutti_library")

package(default_visibility = layers_from("mpi"))

filegroup(
    name = "runtime",
    srcs = [
               ":libtutti_heap.so",
               ":libtutti_preload.so",
           ] +
           if_openmpi([":libtutti_openmpi.so"]) +
           if_mpich([":libtutti_mpich.so"]),
)

tutti_binary(
    name = "libtutti_preload.so",
    srcs = [
        "entry_points.h",
        "preload.cc",
        "redirect.cc",
        "redirect.h",
    ],
    copts = [
        "-fno-exceptions",
        "-fno-sanitize=all",
    ],
    linkopts = ["-Wl,--as-needed"],
    linkshared = True,
    deps = ["//base:loaded_object"],
)

tutti_binary(
    name = "libtutti_heap.so",
    srcs = [
        "heap_interface.h",
        "heap_preload.cc",
    ],
    copts = [
        "-fno-exceptions",
        "-fno-sanitize=all",
    ],
    linkopts = [
        "-Wl,--as-needed",
        "-Wl,-z,initfirst",
    ],
    linkshared = True,
)

# The parts of an adapter that do not depend on the host's headers.
_NEUTRAL = [
    "entry_points.h",
    "handle_map.cc",
    "handle_map.h",
    "heap_blocks.cc",
    "heap_blocks.h",
    "heap_interface.h",
    "heap_snapshot.cc",
    "heap_snapshot.h",
    "obstacles.cc",
    "obstacles.h",
]

tutti_library(
    name = "neutral",
    srcs = [name for name in _NEUTRAL if name.endswith(".cc")],
    hdrs = [name for name in _NEUTRAL if name.endswith(".h")],
    deps = [
        "//base",
        "//transport/shm",
    ],
)

tutti_library(
    name = "allgather_strings",
    textual_hdrs = ["allgather_strings.h"],
)

# An adapter links no MPI: it uses the one that the program has loaded.
[tutti_binary(
    name = "libtutti_%s.so" % family,
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "replay/*",
        ],
        exclude = _NEUTRAL + [
            "heap_preload.cc",
            "preload.cc",
            "redirect.*",
        ],
    ),
    linkopts = [
        "-Wl,--version-script,$(location adapter.lds)",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    local_defines = NO_MPI_CXX_BINDINGS,
    deps = [
        "adapter.lds",
        ":neutral",
        "//api/replay",
        "//base:loaded_object",
        "//comm",
        "@%s//:headers" % family,
    ],
) for family in [
    "mpich",
    "openmpi",
]]
