load("@mpich//:found.bzl", if_mpich = "if_found")
load("@openmpi//:found.bzl", if_openmpi = "if_found")
load("//bazel:c.bzl", "tutti_c_binary")
load("//bazel:rules.bzl", "UNOPTIMISED", "tutti_binary", "tutti_library", "tutti_test")
load("//tests/coll/ml:job_test.bzl", "job_test")

package(default_testonly = True)

_COPTS = UNOPTIMISED + ["-Wno-dangling-else"]

tutti_library(
    name = "rank",
    srcs = ["rank.cc"],
    hdrs = ["rank.h"],
    copts = _COPTS,
    deps = [
        "//api",
        "@gtest",
    ],
    alwayslink = True,
)

tutti_binary(
    name = "api_rank",
    srcs = [
        "behaviour_test.cc",
        "bootstrap_test.cc",
        "calls_test.cc",
        "neighbors_test.cc",
        "requests_test.cc",
        "roster_test.cc",
    ],
    copts = _COPTS,
    visibility = ["//tests/verbs:__pkg__"],
    deps = [":rank"],
)

job_test(
    name = "1_rank",
    program = ":api_rank",
    ranks = 1,
)

job_test(
    name = "2_ranks",
    program = ":api_rank",
    ranks = 2,
    tags = [
        "asan",
        "tsan",
    ],
)

job_test(
    name = "3_ranks_with_threads",
    args = ["concurrent"],
    program = ":api_rank",
    ranks = 3,
    tags = ["tsan"],
)

job_test(
    name = "5_ranks_on_3_hosts_with_threads",
    args = ["concurrent"],
    env = {"TUTTI_NODE_MAP": "0,1,1,0,2"},
    program = ":api_rank",
    ranks = 5,
    tags = ["asan"],
)

tutti_c_binary(
    name = "c_rank",
    srcs = ["c_test.c"],
    deps = ["//api"],
)

job_test(
    name = "c",
    program = ":c_rank",
    ranks = 3,
    tags = ["asan"],
)

[
    tutti_c_binary(
        name = "mpi_session_" + family,
        srcs = ["mpi_session.c"],
        deps = [
            "//api",
            "@" + family,
        ],
    )
    for family in if_mpich(["mpich"]) + if_openmpi(["openmpi"])
]

tutti_test(
    name = "mpi_test",
    srcs = ["mpi_test.cc"],
    data = ["//examples:allreduce_c"] + if_mpich([
        ":mpi_session_mpich",
        "//examples/mpi:library_mpich",
    ]) + if_openmpi([
        ":mpi_session_openmpi",
        "//examples/mpi:library_openmpi",
    ]),
    deps = ["//tests/support"],
)

tutti_binary(
    name = "memory_rank",
    srcs = ["memory_test.cc"],
    copts = _COPTS,
    deps = [":rank"],
)

job_test(
    name = "memory",
    program = ":memory_rank",
    ranks = 3,
)

job_test(
    name = "memory_on_2_hosts",
    env = {"TUTTI_NODE_MAP": "0,1"},
    program = ":memory_rank",
    ranks = 2,
)

tutti_binary(
    name = "endings",
    srcs = ["endings.cc"],
    deps = ["//api"],
)

tutti_test(
    name = "program_test",
    srcs = ["program_test.cc"],
    copts = _COPTS,
    data = [
        ":endings",
        "//api:libtutti.so",
        "//examples:allreduce",
        "//examples:jacobi",
        "//examples:recovery",
        "//tools:tutti",
    ],
    deps = ["//tests/support"],
)

genrule(
    name = "docs_source",
    srcs = ["//docs:api.md"],
    outs = ["docs_samples.cc"],
    cmd = """(
        printf '#include <%s>\\n' tutti/tutti.h array cstdio vector
        echo 'int main() {'
        sed -n '/^```cpp/,/^```$$/{/^```/!p}' $<
        echo '}'
    ) >$@""",
)

tutti_binary(
    name = "docs_samples",
    srcs = ["docs_samples.cc"],
    copts = _COPTS,
    deps = ["//api"],
)

job_test(
    name = "docs_samples_run",
    program = ":docs_samples",
    ranks = 3,
)

tutti_binary(
    name = "huge_rank",
    srcs = ["huge_test.cc"],
    tags = ["manual"],
    deps = [":rank"],
)

[
    job_test(
        name = "huge_" + name,
        size = "enormous",
        env = env,
        program = ":huge_rank",
        ranks = 2,
        tags = [
            "exclusive",
            "manual",
        ],
        visibility = ["//tests/coll/ml:__pkg__"],
    )
    for name, env in {
        "single_copy": {},
        "staged": {"TUTTI_SINGLE_COPY": "off"},
        "on_2_hosts": {"TUTTI_NODE_MAP": "0,1"},
    }.items()
]
