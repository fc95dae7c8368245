"""C++ rules with the project's compiler flags, which so hold in other workspaces too."""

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

def tutti_library(copts = [], **kwargs):
    native.cc_library(copts = COPTS + copts, linkstatic = True, **kwargs)

def tutti_binary(copts = [], **kwargs):
    native.cc_binary(copts = COPTS + copts, **kwargs)

def tutti_test(deps, copts = [], size = "small", **kwargs):
    # GoogleTest's macros take several times longer to compile when optimised.
    native.cc_test(
        copts = COPTS + ["-O0", "-U_FORTIFY_SOURCE"] + copts,
        deps = deps + ["@gtest"],
        linkstatic = True,
        size = size,
        **kwargs
    )
