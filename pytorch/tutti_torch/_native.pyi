from collections.abc import Sequence
from datetime import timedelta

from torch._C import _distributed_c10d as c10d

class Options(c10d.Backend.Options):
    def __init__(self, timeout: timedelta = ...) -> None: ...

class Backend(c10d.Backend): ...

def new_backend(
    store: c10d.Store,
    rank: int,
    size: int,
    timeout: timedelta,
    name: str,
    global_ranks: Sequence[int],
    replaces_gloo: bool,
    awaits_members: bool,
) -> Backend: ...
def setting(name: str) -> str: ...
def drain_groups() -> None: ...
