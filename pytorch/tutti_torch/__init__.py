"""The backend "tutti" of torch.distributed. Importing torch registers it."""

import atexit
import functools
import sys
from typing import Any


def register() -> None:
    """Makes the backend known. PyTorch calls this through the package's entry point."""
    # Not at the top: importing torch looks this function up, so it must be defined by then.
    import torch  # noqa: F401

    _register_once()


@functools.cache
def _register_once() -> None:
    import torch.distributed as dist

    from tutti_torch import _flight_recorder, _gloo

    dist.Backend.register_backend("tutti", _new_backend, extended_api=True, devices=["cpu"])
    _gloo.replace_if_asked()
    _flight_recorder.attach_if_asked()


def _new_backend(group: Any, _options: object) -> Any:
    # Here, so that a program which never uses the backend does not load its library.
    from tutti_torch._native import new_backend

    return new_backend(
        group.store,
        group.group_rank,
        group.group_size,
        group.timeout,
        group.group_id,
        group.global_ranks_in_group,
        replaces_gloo=False,
        awaits_members=getattr(group, "enable_reconfigure", False),
    )


# Registered this early so that it runs after the program's own handlers, which may use a group.
@atexit.register
def _drain_groups() -> None:
    if library := sys.modules.get("tutti_torch._native"):
        library.drain_groups()


register()
