"""Takes Gloo's place under TUTTI_REPLACE_GLOO.

Only the newest PyTorch lets a plug-in have the name "gloo". But every one makes its Gloo through
distributed_c10d.ProcessGroupGloo, and so do programs that build their groups by hand.
"""

import contextvars
import functools
import inspect
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import torch
from torch._C._distributed_c10d import Logger, Store
from torch.distributed import constants, distributed_c10d
from torch.nn.parallel import DistributedDataParallel

_c10d: Any = distributed_c10d
_CPU = torch.device("cpu")

# The name and the global ranks of the group that is being made, which Gloo is not told.
_identity: contextvars.ContextVar[tuple[str, Sequence[int]]] = contextvars.ContextVar(
    "identity", default=("gloo", ())
)
_group_of_ddp: contextvars.ContextVar[Any] = contextvars.ContextVar("group", default=None)


def replace_if_asked() -> None:
    """Leaves PyTorch as it is unless the setting can be on. The library says whether it is."""
    site_file = os.environ.get("TUTTI_SITE_FILE") or "/etc/tutti.conf"
    may_be_on = os.environ.get("TUTTI_REPLACE_GLOO") or os.path.exists(site_file)
    if not may_be_on or not _c10d.is_gloo_available():
        return
    _c10d._new_process_group_helper = _noting_identity(_c10d._new_process_group_helper)
    _c10d.ProcessGroupGloo = _stand_in_for(_c10d.ProcessGroupGloo)
    _hide_from_logger(DistributedDataParallel, Logger)


def _hide_from_logger(ddp: Any, logger: Any) -> None:
    """DDP's logger casts the backend of a group of Gloo's type to Gloo's class, unchecked."""
    set_up, log = ddp._ddp_init_helper, logger.set_construction_data_and_log

    @functools.wraps(set_up)
    def set_up_noting_group(self: Any, *args: object, **kwargs: object) -> None:
        context = contextvars.copy_context()
        context.run(_group_of_ddp.set, self.process_group)
        context.run(set_up, self, *args, **kwargs)

    def log_as_custom(*args: object, **kwargs: object) -> None:
        group = _group_of_ddp.get()
        is_gloo = group is not None and group.name() == "gloo" and _CPU in group._device_types
        if not is_gloo or not _is_stand_in(group._get_backend(_CPU)):
            log(*args, **kwargs)
            return
        _file_under(group.BackendType.CUSTOM, group)
        try:
            log(*args, **kwargs)
        finally:
            _file_under(group.BackendType.GLOO, group)

    ddp._ddp_init_helper = set_up_noting_group
    logger.set_construction_data_and_log = log_as_custom


def _is_stand_in(backend: object) -> bool:
    return type(backend).__module__ == "tutti_torch._native"


def _file_under(backend_type: object, group: Any) -> None:
    group._register_backend(_CPU, backend_type, group._get_backend(_CPU))
    group._set_default_backend(backend_type)


def _noting_identity(new_group: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(new_group)
    def wrapper(*args: object, **kwargs: object) -> object:
        given = inspect.signature(new_group).bind(*args, **kwargs).arguments
        token = _identity.set((given["group_name"], given["global_ranks_in_group"]))
        try:
            return new_group(*args, **kwargs)
        finally:
            _identity.reset(token)

    return wrapper


def _stand_in_for(gloo: type) -> type:
    """A class with Gloo's attributes, which makes Tutti's backends and counts both as its own."""

    def make(cls: type, *args: Any, **kwargs: Any) -> object:
        if cls is not stand_in:  # A program's subclass.
            return gloo_metaclass.__call__(cls, *args, **kwargs)
        from tutti_torch import _native

        # Gloo's own options choose its devices, so a caller that gives them means the real one.
        has_options = "options" in kwargs or (len(args) > 3 and not isinstance(args[3], timedelta))
        if has_options or _native.setting("TUTTI_REPLACE_GLOO") != "on":
            return gloo(*args, **kwargs)
        return _new_stand_in(*args, **kwargs)

    def is_instance(cls: type, instance: object) -> bool:
        if cls is not stand_in:
            return type.__instancecheck__(cls, instance)
        return isinstance(instance, gloo) or _is_stand_in(instance)

    gloo_metaclass: Any = type(gloo)
    methods = {"__call__": make, "__instancecheck__": is_instance}
    metaclass = type("StandIn", (gloo_metaclass,), methods)
    stand_in: type = metaclass(gloo.__name__, (gloo,), {"__module__": gloo.__module__})
    return stand_in


def _new_stand_in(
    store: Store,
    rank: int,
    size: int,
    timeout: timedelta = constants.default_pg_timeout,
    enable_reconfigure: bool = False,
) -> object:
    from tutti_torch._native import new_backend

    name, global_ranks = _identity.get()
    return new_backend(
        store,
        rank,
        size,
        timeout,
        name,
        global_ranks,
        replaces_gloo=True,
        awaits_members=enable_reconfigure,
    )
