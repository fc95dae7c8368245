"""C++ rules with the project's compiler flags, which so hold in other workspaces too."""

load(":batch.bzl", "batch")

COPTS = [
    "-std=c++20",
    "-fvisibility=hidden",
    "-fvisibility-inlines-hidden",
    "-Wall",
    "-Wextra",
    "-Wshadow=local",
    "-Wno-missing-field-initializers",
    "-Werror",
]

# Each folder may include only those before it.
_LAYERS = [
    "base",
    "datatype",
    "topo",
    "request",
    "coll/sched",
    "transport",
    "coll/ml",
    "comm",
    "api",
    "mpi",
    "bench",
    "tools",
    "tests",
    "examples",
]

def layers_from(folder):
    """The visibility of a folder's targets: itself, the later layers and the root package."""
    return ["//:__pkg__"] + ["//%s:__subpackages__" % f for f in _LAYERS[_LAYERS.index(folder):]]

def tutti_library(srcs = [], copts = [], **kwargs):
    native.cc_library(**batch(srcs = srcs, copts = COPTS + copts, linkstatic = True, **kwargs))

def tutti_binary(srcs = [], copts = [], **kwargs):
    native.cc_binary(**batch(srcs = srcs, copts = COPTS + copts, **kwargs))

def tutti_test(deps, srcs = [], copts = [], size = "small", **kwargs):
    # GoogleTest's macros take several times longer to compile when optimised.
    native.cc_test(**batch(
        srcs = srcs,
        copts = COPTS + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["@gtest"],
        linkstatic = True,
        size = size,
        **kwargs
    ))
