load("@abi//:found.bzl", if_abi = "if_found")
load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:rules.bzl", "ALL_MPI_FAMILIES", "UNOPTIMISED", "tutti_mpi_binaries", "tutti_test")

package(default_testonly = True)

tutti_mpi_binaries(
    name = "program",
    srcs = glob(["*_cases.cc"]) + [
        "cases.h",
        "mpi_program.cc",
    ],
    copts = UNOPTIMISED,
    families = ALL_MPI_FAMILIES,
    linkopts = ["-pthread"],
)

tutti_mpi_binaries(
    name = "with_session",
    srcs = ["with_session.cc"],
    copts = UNOPTIMISED,
    deps = ["//api"],
)

tutti_mpi_binaries(
    name = "wire_program",
    srcs = ["wire_program.cc"],
    families = ["openmpi"],
)

# The tests compile these themselves, in several ways. This target is for the warnings and the linter.
tutti_mpi_binaries(
    name = "profiled",
    srcs = [
        "profiler.cc",
        "small_program.cc",
    ],
)

tutti_test(
    name = "drop_in_test",
    size = "large",
    srcs = glob(["*_test.cc"]) + [
        "drop_in.cc",
        "drop_in.h",
    ],
    data = [
        "bindings.F90",
        "collectives.py",
        "late_library.F90",
        "profiler.cc",
        "small_program.cc",
        "with-device",
        "//mpi:runtime",
        "//tools:tutti",
    ] + if_mpich([
        ":program_mpich",
        ":with_session_mpich",
    ]) + if_openmpi([
        ":program_openmpi",
        ":wire_program_openmpi",
        ":with_session_openmpi",
    ]) + select({
        "//bazel:sanitized": [],
        "//conditions:default": if_abi([":program_abi"]),
    }),
    # Ranks that spin would take the cores from other tests.
    tags = [
        "asan",
        "exclusive",
    ],
    deps = ["//tests/support"],
)
