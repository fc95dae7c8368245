load("@abi//:found.bzl", if_abi = "if_found")
load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "ALL_MPI_FAMILIES", "NO_MPI_CXX_BINDINGS", "layers_from", "tutti_binary", "tutti_library")

package(default_visibility = layers_from("mpi"))

filegroup(
    name = "runtime",
    srcs = [
               ":libtutti_heap.so",
               ":libtutti_preload.so",
           ] +
           if_openmpi([":libtutti_openmpi.so"]) +
           if_mpich([":libtutti_mpich.so"]) +
           select({
               "//bazel:sanitized": [],  # No sanitized test runs on an MPI that has this ABI.
               "//conditions:default": if_abi([":libtutti_abi.so"]),
           }),
)

tutti_binary(
    name = "libtutti_preload.so",
    srcs = glob(["preload/*"]),
    copts = [
        "-fno-exceptions",
        "-fno-sanitize=all",
    ],
    linkopts = ["-Wl,--as-needed"],
    linkshared = True,
    deps = ["//base:libc_only"],
)

tutti_binary(
    name = "libtutti_heap.so",
    srcs = [
        "heap/interface.h",
        "heap/malloc.cc",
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

# The parts of an adapter that do not depend on the native MPI's headers.
_NEUTRAL = [
    "handles/handle_map.cc",
    "handles/handle_map.h",
    "heap/blocks.cc",
    "heap/blocks.h",
    "heap/fork_copy.cc",
    "heap/fork_copy.h",
    "heap/interface.h",
    "obstacles.cc",
    "obstacles.h",
    "preload/entry_points.h",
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
    name = "native_exchange",
    textual_hdrs = [
        "native_arguments.h",
        "native_exchange.h",
    ],
)

# An adapter links no MPI: it uses the one that the program has loaded.
[tutti_binary(
    name = "libtutti_%s.so" % family,
    srcs = glob(
        [
            "*.cc",
            "*.h",
            "calls/*",
            "handles/*",
            "replay/*",
        ],
        exclude = _NEUTRAL,
    ),
    linkopts = [
        "-Wl,--version-script,$(location adapter.lds)",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    local_defines = NO_MPI_CXX_BINDINGS,
    own_batch = ["replay"],
    deps = [
        "adapter.lds",
        ":neutral",
        "//replay",
        "//bootstrap:startup",
        "@%s//:headers" % family,
    ],
) for family in ALL_MPI_FAMILIES]
