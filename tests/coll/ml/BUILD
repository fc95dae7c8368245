load("//bazel:rules.bzl", "tutti_binary", "tutti_library", "tutti_test")
load(":job_test.bzl", "job_test")

package(default_testonly = True)

tutti_library(
    name = "cases",
    srcs = [
        "content.cc",
        "guarded_buffer.cc",
        "job.cc",
        "matrix.cc",
        "program.cc",
        "trial.cc",
        "type_model.cc",
    ],
    hdrs = [
        "content.h",
        "guarded_buffer.h",
        "job.h",
        "matrix.h",
        "program.h",
        "trial.h",
        "type_model.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = ["//bootstrap:startup"],
)

tutti_test(
    name = "simulated_test",
    srcs = [
        "determinism_test.cc",
        "mismatch_test.cc",
        "simulated_test.cc",
        "simulation.cc",
        "simulation.h",
    ],
    args = ["--gtest_filter=-More/*"],
    tags = ["asan"],
    deps = [
        ":cases",
        "//diagnostics",
        "//tests/transport/sim:simulated_job",
    ],
)

sh_test(
    name = "simulated_more_test",
    size = "medium",
    srcs = [":simulated_test"],
    args = ["--gtest_filter=More/*"],
    env = {"EFFORT": "2"},
)

tutti_binary(
    name = "matrix_rank",
    srcs = ["matrix_rank.cc"],
    deps = [
        ":cases",
        "//bootstrap",
        "//coll/ml:rule_file",
    ],
)

_PACKAGES = {"TUTTI_TOPOLOGY": "package:2 numa:2 core:2 pu:1"}

# The ranks, their settings, the largest buffer of the sweep over sizes (0 skips it), and the tags.
_JOBS = {
    "1_rank": (1, {}, 65536, []),
    "2_ranks": (2, {}, 2097152, []),
    "2_hosts_rdma": (2, {"TUTTI_NODE_MAP": "0,1", "TUTTI_RDMA": "on"}, 131072, []),
    "3_ranks_no_single_copy": (3, {"TUTTI_SINGLE_COPY": "off"}, 1048576, []),
    "3_ranks_on_2_hosts": (3, {"TUTTI_NODE_MAP": "0,1,0"}, 65536, ["asan"]),
    "4_ranks": (4, {}, 262144, []),
    "5_ranks_on_3_hosts": (5, {"TUTTI_NODE_MAP": "0,1,1,0,2"}, 0, []),
    "6_ranks_reproducible": (6, dict(_PACKAGES, TUTTI_REPRODUCIBLE = "1"), 0, []),
    "7_ranks_on_2_hosts": (7, dict(_PACKAGES, TUTTI_NODE_MAP = "0,0,1,0,0,1,0"), 0, []),
    "8_ranks_in_packages": (8, _PACKAGES, 0, []),
    "9_ranks": (9, {}, 0, []),
}

[
    job_test(
        name = name,
        args = [
            "shapes=1",
            "programs=10",
        ] + (["max_bytes=%d sizes=1" % max_bytes] if max_bytes else []),
        env = env,
        program = ":matrix_rank",
        ranks = ranks,
        tags = tags,
    )
    for name, (ranks, env, max_bytes, tags) in _JOBS.items()
]

# The ranks and their host. Only the first is quick enough for CI.
_FULL_HOSTS = {
    "64_ranks": (64, "package:2 l3:4 core:8 pu:1"),
    "100_ranks": (100, "package:2 l3:9 core:6 pu:1"),
    "256_ranks": (256, "package:2 l3:16 core:8 pu:1"),
}

[
    job_test(
        name = name,
        size = "medium" if ranks == 64 else "large",
        args = ["max_bytes=600000 defaults=1"],
        env = {"TUTTI_TOPOLOGY": topology},
        program = ":matrix_rank",
        ranks = ranks,
        tags = [] if ranks == 64 else ["manual"],
    )
    for name, (ranks, topology) in _FULL_HOSTS.items()
]

test_suite(
    name = "full_hosts",
    tags = ["manual"],
    tests = _FULL_HOSTS.keys(),
)

# What is too large for CI: bazel test //tests/coll/ml:large. It needs 10 GiB of memory.
test_suite(
    name = "large",
    tags = ["manual"],
    tests = ["large_" + name for name in _JOBS] + [
        ":large_simulated",
        "//tests/api:huge_on_2_hosts",
        "//tests/api:huge_single_copy",
        "//tests/api:huge_staged",
    ],
)

sh_test(
    name = "large_simulated",
    size = "enormous",
    srcs = [":simulated_test"],
    args = [
        "--gtest_also_run_disabled_tests",
        "--gtest_filter=DISABLED_All/*",
    ],
    env = {"EFFORT": "3"},
    tags = ["manual"],
)

[
    job_test(
        name = "large_" + name,
        size = "enormous",
        args = ["shapes=3 programs=50 sizes=1"],
        env = env,
        program = ":matrix_rank",
        ranks = ranks,
        tags = ["manual"],
    )
    for name, (ranks, env, _, _tags) in _JOBS.items()
]
