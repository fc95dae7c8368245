load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "layers_from", "tutti_library", "tutti_mpi_binaries")

package(default_visibility = layers_from("bench"))

_PROGRAM = [
    "cases.cc",
    "cases.h",
    "main.cc",
]

tutti_library(
    name = "machine",
    srcs = glob(
        ["*.cc"],
        exclude = _PROGRAM,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = _PROGRAM,
    ),
    # See machine.h. Without the last two, loops and copies could become calls of the C library.
    copts = [
        "-mgeneral-regs-only",
        "-O2",
        "-fno-tree-loop-distribute-patterns",
    ],
    deps = ["@zydis"],
)

tutti_mpi_binaries(
    name = "program",
    srcs = _PROGRAM,
    linkopts = ["-rdynamic"],
    deps = [
        ":machine",
        "@cli11",
    ],
)

sh_binary(
    name = "model",
    srcs = ["compare"],
    data = [
        "//mpi:runtime",
        "//tests/support:pretend-hosts",
        "//tools:tutti",
    ] + if_mpich([":program_mpich"]) + if_openmpi([":program_openmpi"]),
)
