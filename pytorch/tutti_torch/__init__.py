"""The backend "tutti" of torch.distributed. Importing torch registers it."""

import atexit
import sys


def register() -> None:
    """Makes the backend known. PyTorch calls this through the package's entry point."""
    # Not at the top: importing torch looks this function up, so it must be defined by then.
    import torch.distributed as dist

    dist.Backend.register_backend("tutti", _new_backend, extended_api=True, devices=["cpu"])


def _new_backend(options: object, _backend_options: object) -> object:
    # Here, so that a program which never uses the backend does not load its library.
    from tutti_torch._native import new_backend

    return new_backend(options)


# Registered this early so that it runs after the program's own handlers, which may use a group.
@atexit.register
def _drain_groups() -> None:
    if library := sys.modules.get("tutti_torch._native"):
        library.drain_groups()


register()
