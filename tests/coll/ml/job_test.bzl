"""A test that is a job of real processes."""

def job_test(name, program, ranks, args = [], size = "small", **kwargs):
    """Passes if all `ranks` copies of `program` do. `env` holds the job's settings."""
    native.sh_test(
        name = name,
        srcs = ["//tools:tutti"],
        args = ["run", "-n", str(ranks), "$(location %s)" % program] + args,
        data = [program],
        size = size,
        **kwargs
    )
