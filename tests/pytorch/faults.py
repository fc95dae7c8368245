"""Scenes for three ranks, of which the last misbehaves."""

import os
import signal
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist

LAST = 2


def join(rank, size, folder):
    dist.init_process_group("tutti", f"file://{folder}/store", rank=rank, world_size=size)


def report_failure_of(call):
    with pytest.raises(RuntimeError) as failure:
        call()
    print(failure.value)


def killed(rank, size, folder):
    join(rank, size, folder)
    dist.barrier()
    if rank == LAST:
        time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGKILL)
    work = dist.all_reduce(torch.ones(1 << 20), async_op=True)
    report_failure_of(work.get_future().wait if rank == 0 else work.wait)


def timeouts(rank, size, folder):
    join(rank, size, folder)
    second = timedelta(seconds=1)
    ones = torch.ones(4)
    groups = [dist.new_group() for _ in range(4)]
    for group in groups[:3]:
        group._get_backend(torch.device("cpu"))._set_default_timeout(second)
    if rank != LAST:
        absent = r"timed out: Allreduce #1 .* rank 2 \(host .*\) has not called it"
        with pytest.raises(dist.DistBackendError, match=absent):
            dist.all_reduce(ones, group=groups[0])
        with pytest.raises(RuntimeError, match=absent):
            dist.all_reduce(ones, group=groups[1], async_op=True).get_future().wait()
        with pytest.raises(dist.DistBackendError, match="timed out: .* for rank 2"):
            dist.recv(ones, LAST, group=groups[2])
        with pytest.raises(dist.DistBackendError, match="Rank 2 failed to pass monitoredBarrier"):
            groups[3].monitored_barrier(second)
    dist.barrier()
    if rank != LAST:
        with pytest.raises(dist.DistBackendError, match="timed out: rank 2 has not joined"):
            dist.new_group(timeout=second)
    dist.barrier()
    print("every timeout named its rank")


def leaves_early(rank, size, folder):
    """The default timeout is half an hour, so only the news of the leaving ends this in time."""
    join(rank, size, folder)
    try:
        if rank == LAST:
            raise ValueError("a bug on one rank")
        report_failure_of(lambda: dist.all_reduce(torch.ones(4)))
        dist.distributed_c10d._get_default_store().set(f"failed {rank}", "")
    finally:
        store = dist.distributed_c10d._get_default_store()
        dist.destroy_process_group()
        store.wait(["failed 0", "failed 1"])  # So that they see it leave, and not die.


def never_destroyed(rank, size, folder):
    join(rank, size, folder)
    if rank == LAST:
        dist.irecv(torch.ones(1), 0)
        dist.send(torch.full((1,), 7.0), 0)
        return
    time.sleep(3)
    got = torch.zeros(1)
    dist.recv(got, LAST if rank == 0 else 0)
    if rank == 0:
        dist.send(got, 1)
    assert got.item() == 7
    print("the others went on")
