"""Compiles the sources of a target as one, unless --define=batched=off.

Most of a file's compile time goes into the standard headers, so this halves the build. It asks that
the private names in those sources differ. The sources in `apart` are left out, and each folder in
`own_batch` is compiled by itself.
"""

def batch(name, srcs, apart = [], own_batch = [], **kwargs):
    """Returns the arguments for a C++ rule."""
    folders = {}
    for source in srcs:
        if source.endswith(".cc") and ":" not in source and source not in apart:
            folder = source.rpartition("/")[0]
            folders.setdefault(folder if folder in own_batch else "", []).append(source)
    groups = [sources for sources in folders.values() if len(sources) > 1]
    if not groups:
        return dict(kwargs, name = name, srcs = srcs)

    common = {key: kwargs[key] for key in ["testonly"] if key in kwargs}
    batches = [_join("%s_batch_%d" % (name, i), group, common) for i, group in enumerate(groups)]
    parts = [source for group in groups for source in group]
    native.cc_library(name = name + "_parts", textual_hdrs = parts, tags = ["manual"], **common)
    return dict(
        kwargs,
        name = name,
        srcs = _if_batched(batches + [source for source in srcs if source not in parts], srcs),
        deps = kwargs.get("deps", []) + _if_batched([name + "_parts"], []),
        # GCC takes the sources for headers, whose classes should not hold private types.
        copts = kwargs["copts"] + _if_batched(["-Wno-subobject-linkage"], []),
    )

def _join(name, sources, common):
    lines = " ".join(["'#include \"%s/%s\"'" % (native.package_name(), s) for s in sources])
    native.genrule(
        name = name,
        outs = [name + ".cc"],
        cmd = "printf '%s\\n' " + lines + " >$@",
        tags = ["manual"],
        **common
    )
    return name + ".cc"

def _if_batched(yes, no):
    return select({str(Label("//bazel:unbatched")): no, "//conditions:default": yes})
