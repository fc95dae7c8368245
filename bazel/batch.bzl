"""Compiles a target's sources as one, under --define=batched=on.

Most of a file's compile time goes into the standard headers, so this halves the sanitizers' builds.
It asks that the private names in a target's sources differ; `batched = False` excuses a target.
"""

def batch(name, srcs, batched = True, **kwargs):
    """Returns the arguments for a C++ rule."""
    sources = [s for s in srcs if s.endswith(".cc") and ":" not in s]
    if not batched or len(sources) < 2:
        return dict(kwargs, name = name, srcs = srcs)
    common = {key: kwargs[key] for key in ["testonly"] if key in kwargs}
    lines = " ".join(["'#include \"%s/%s\"'" % (native.package_name(), s) for s in sources])
    native.genrule(
        name = name + "_batch",
        outs = [name + "_batch.cc"],
        cmd = "printf '%s\\n' " + lines + " >$@",
        tags = ["manual"],
        **common
    )
    native.cc_library(name = name + "_parts", textual_hdrs = sources, tags = ["manual"], **common)
    return dict(
        kwargs,
        name = name,
        srcs = _if_batched([name + "_batch.cc"] + [s for s in srcs if s not in sources], srcs),
        deps = kwargs.get("deps", []) + _if_batched([name + "_parts"], []),
        # GCC takes the sources for headers, whose classes should not hold private types.
        copts = kwargs["copts"] + _if_batched(["-Wno-subobject-linkage"], []),
    )

def _if_batched(yes, no):
    return select({str(Label("//bazel:batched")): yes, "//conditions:default": no})
