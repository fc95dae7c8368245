"""The headers and the library of the MPI standard ABI, as a repository like pkg_config's.

No MPI describes them to pkg-config. They are taken from MPI_ABI_PREFIX, or else from the
installation whose mpicc_abi is on PATH.
"""

load(":pkg_config.bzl", "declare_absent", "declare_present")

# Where MPICH and Open MPI put the header.
_HEADERS = ["include/mpi_abi.h", "include/standard_abi/mpi.h"]

def _mpi_abi(ctx):
    wrapper = ctx.which("mpicc_abi")
    prefix = ctx.os.environ.get("MPI_ABI_PREFIX") or (wrapper and str(wrapper.dirname.dirname))
    if not prefix:
        declare_absent(ctx)
        return
    headers = [prefix + "/" + name for name in _HEADERS if ctx.path(prefix + "/" + name).exists]
    if not headers:
        fail("%s has neither %s; correct MPI_ABI_PREFIX." % (prefix, " nor ".join(_HEADERS)))
    ctx.symlink(headers[0], "include0/mpi.h")

    # By its path, since the folder may hold other builds of the libraries that Tutti links.
    declare_present(ctx, ["include0"], [], [prefix + "/lib/libmpi_abi.so", "-Wl,--allow-shlib-undefined"])

mpi_abi = repository_rule(implementation = _mpi_abi, environ = ["MPI_ABI_PREFIX"], local = True)
