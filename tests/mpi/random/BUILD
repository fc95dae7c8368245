load("@abi//:found.bzl", if_abi = "if_found")
load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "ALL_MPI_FAMILIES", "tutti_mpi_binaries", "tutti_test")

package(default_testonly = True)

tutti_mpi_binaries(
    name = "program",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = ["random_test.cc"],
    ),
    copts = ["-O1"],
    families = ALL_MPI_FAMILIES,
    visibility = ["//tests/verbs:__pkg__"],
)

_PROGRAMS = [
    "//mpi:runtime",
    "//tools:tutti",
] + if_mpich([":program_mpich"]) + if_openmpi([":program_openmpi"]) + select({
    "//bazel:sanitized": [],
    "//conditions:default": if_abi([":program_abi"]),
})

tutti_test(
    name = "random_test",
    size = "large",
    srcs = ["random_test.cc"],
    data = _PROGRAMS,
    # Ranks that spin would take the cores from other tests.
    tags = [
        "asan",
        "exclusive",
    ],
    deps = ["//tests/support"],
)

tutti_test(
    name = "long",
    size = "enormous",
    srcs = ["random_test.cc"],
    data = _PROGRAMS,
    env = {
        "SEEDS": "6",
        "STEPS": "3000",
    },
    tags = [
        "exclusive",
        "manual",
    ],
    deps = ["//tests/support"],
)
