"""Scenes that each need settings of their own. See forked.py."""

import json
import os
import re
from datetime import timedelta
from pathlib import Path

import calls
import pytest
import torch
import torch.distributed as dist
from torch.distributed import distributed_c10d
from torch.distributed.device_mesh import init_device_mesh

CPU = torch.device("cpu")


def mesh(rank, size, folder):
    dist.init_process_group("tutti")
    calls.check_ranks_may_spell_a_call_differently(rank, size)
    grid = init_device_mesh("cpu", (2, 2))
    for axis, expected in enumerate((2 + 2 * (rank % 2), 1 + 4 * (rank // 2))):
        dist.all_reduce(total := torch.tensor(rank), group=grid.get_group(axis))
        assert total == expected
    dist.destroy_process_group()


def stands_in(rank, size, folder):
    dist.init_process_group()
    backend = dist.group.WORLD._get_backend(CPU)
    assert backend.name() == "tutti"
    assert isinstance(backend, distributed_c10d.ProcessGroupGloo)

    tensors = [torch.full((calls.LARGE,), float(rank + i)) for i in range(2)]
    backend.allreduce(tensors)
    dist.barrier()
    calls.same(tensors, [torch.full((calls.LARGE,), 4.0)] * 2)
    with pytest.raises(RuntimeError, match="ProcessGroupGloo::allreduce: unsupported device type"):
        backend.allreduce([torch.ones(1, device="meta")])
    backend._set_default_timeout(timedelta(seconds=50))

    # DDP's logger must not take the backend for Gloo's, and read it as one.
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
    assert "gloo_num_threads" not in model._get_ddp_logging_data()
    assert dist.group.WORLD.name() == "gloo"

    store = dist.PrefixStore("by hand", dist.distributed_c10d._get_default_store())
    by_hand = distributed_c10d.ProcessGroupGloo(store, rank, size, timeout=timedelta(seconds=50))
    by_hand.allreduce([total := torch.ones(1)]).wait()
    assert (by_hand.name(), total) == ("tutti", size)

    os.environ["TUTTI_REPLACE_GLOO"] = "perhaps"
    with pytest.raises(RuntimeError, match="TUTTI_REPLACE_GLOO=perhaps is not valid"):
        dist.new_group()
    dist.destroy_process_group()


def flight_recorder(rank, size, folder):
    dist.init_process_group("tutti")
    group = dist.new_group(group_desc="second")
    dist.all_reduce(torch.ones(3, 4))
    dist.broadcast(torch.ones(5), 0, group)
    trace = json.loads(torch._C._distributed_c10d._dump_fr_trace_json())
    assert [
        (entry["profiling_name"], entry["process_group"][1], entry["input_sizes"])
        for entry in trace["entries"]
    ] == [("c10d:allreduce", "default_pg", [[3, 4]]), ("c10d:broadcast", "second", [[5]])]
    dist.destroy_process_group()


def carries_its_libraries(rank, size, folder):
    def loaded():
        return set(re.findall(r"/\S+\.so\S*", Path("/proc/self/maps").read_text()))

    before = loaded()
    dist.init_process_group("tutti")
    calls.check_objects(rank, size)
    # The environment may have an Abseil or a hwloc of its own, which another would lack.
    assert [
        path for path in loaded() - before if re.search("tutti_torch|lib-dynload", path) is None
    ] == []
    dist.destroy_process_group()
