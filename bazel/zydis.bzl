"""Zydis, which has no pkg-config file. Only the model uses it, and only on x86-64."""

load(":pkg_config.bzl", "declare_absent", "declare_present")

def _zydis(ctx):
    ctx.file("probe.cc", "#include <Zydis/Zydis.h>\n#include <x86gprintrin.h>\n")
    if ctx.execute([ctx.os.environ.get("CC", "gcc"), "-E", "probe.cc"]).return_code:
        declare_absent(ctx)
    else:
        declare_present(ctx, includes = [], defines = [], linkopts = ["-lZydis"])

zydis = repository_rule(implementation = _zydis, environ = ["CC"], local = True)
