"""Enters the backend's calls in PyTorch's flight recorder.

PyTorch opens the recorder to other backends only through a hook on the process group. An entry
costs more than a small collective does, so the hook is attached only if the recorder's size is set.
"""

import functools
import os
from typing import Any

import torch
from torch.distributed import distributed_c10d

_c10d: Any = distributed_c10d
_hooks: dict[object, Any] = {}  # By process group. A hook lasts as long as its handle.


def attach_if_asked() -> None:
    size = os.environ.get("TORCH_FR_BUFFER_SIZE", os.environ.get("TORCH_NCCL_TRACE_BUFFER_SIZE"))
    hook = getattr(torch._C._distributed_c10d, "FlightRecorderHook", None)
    if hook is None or size in (None, "", "0"):
        return
    register = _c10d._register_pg_in_world

    # Every way to make a group ends there, when the group has its name.
    @functools.wraps(register)
    def register_and_attach(pg: Any, *args: object, **kwargs: object) -> None:
        register(pg, *args, **kwargs)
        for destroyed in _hooks.keys() - _c10d._world.pg_map.keys():
            _hooks.pop(destroyed).remove()
        if any(pg._get_backend(device).name() == "tutti" for device in pg._device_types):
            _hooks[pg] = hook.attach(pg)

    _c10d._register_pg_in_world = register_and_attach
