"""Training that loses a rank and goes on, against the same training in one process."""

import os
import signal
import time
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from training import new_model

ROWS = 12  # Three ranks share them evenly, and so do four.
TIMEOUT = timedelta(seconds=100)
PROMISED_SECONDS = 5


class Training:
    def __init__(self, folder):
        self.model = new_model(seed=0)
        self.steps = 0
        self.death_notice = folder / "death"

    def step(self, model, rank=0, size=1):
        generator = torch.Generator().manual_seed(self.steps)
        inputs = torch.randn(ROWS, 8, dtype=torch.float64, generator=generator)[rank::size]
        model.zero_grad()
        torch.nn.functional.mse_loss(model(inputs), inputs.sum(1, keepdim=True).sin()).backward()
        torch.optim.SGD(model.parameters(), lr=0.05).step()
        self.steps += 1

    def run_until(self, last_step, dies_at=None):
        """Goes on from rank 0's weights and step, as survivors may differ by one."""
        dist.broadcast(steps := torch.tensor(self.steps), group_src=0)
        self.steps = int(steps)
        model = DistributedDataParallel(self.model, bucket_cap_mb=0.01)
        while self.steps < last_step:
            if self.steps == dies_at:  # When some gradients have been summed, and others not.
                self.model[0].weight.register_hook(self.die)
            self.step(model, dist.get_rank(), dist.get_world_size())

    def die(self, _gradient):
        self.death_notice.write_text(str(time.monotonic()))
        os.kill(os.getpid(), signal.SIGKILL)

    def lose(self, victim):
        with pytest.raises(RuntimeError, match=f"rank {victim}"):
            self.run_until(6, dies_at=3 if dist.get_rank() == victim else None)
        # A new model, since the old one has the hooks of a step that never ended.
        weights, self.model = self.model.state_dict(), new_model(seed=0)
        self.model.load_state_dict(weights)

    def resume(self):
        self.run_until(4)
        seconds = time.monotonic() - float(self.death_notice.read_text())
        print(f"{dist.get_world_size()} ranks ended the next step {seconds:.2f} s after the death")
        assert dist.get_world_size() == 3 and seconds < PROMISED_SECONDS

    def check(self, folder):
        alone = Training(folder)
        while alone.steps < self.steps:
            alone.step(alone.model)
        weights = self.model.state_dict()
        torch.testing.assert_close(weights, alone.model.state_dict(), rtol=0, atol=1e-12)


def shrinks(rank, size, folder):
    dist.init_process_group("tutti", timeout=TIMEOUT)
    training = Training(folder)
    training.lose(victim=3)
    dist.distributed_c10d.shrink_group([3])
    training.resume()
    training.run_until(8)
    training.check(folder)
    dist.destroy_process_group()


def drops_a_silent_rank(rank, size, folder):
    dist.init_process_group("tutti", timeout=TIMEOUT)
    if rank == 3:
        with pytest.raises(dist.DistBackendError, match="the process group was shrunk"):
            dist.recv(torch.ones(1), 0)
        return
    dist.distributed_c10d.shrink_group([3])
    dist.all_reduce(total := torch.tensor(rank))
    assert total == 3


def reconfigures(rank, size, folder):
    """Rank 1 dies, and rank 4 joins later."""
    store = dist.FileStore(str(folder / "store"))

    def regroup(uuid, ranks, kind=list):
        handles = kind(store.get(f"handle of {r}").decode() for r in ranks)
        dist.distributed_c10d._reconfigure(uuid, handles).wait()
        assert (dist.get_rank(), dist.get_world_size()) == (ranks.index(rank), len(ranks))

    if rank == 4:
        store.wait(["a rank is wanted"])
    dist.init_process_group(
        "tutti", store=store, rank=rank, world_size=size, timeout=TIMEOUT, enable_reconfigure=True
    )
    with pytest.raises(RuntimeError, match="no members until it is reconfigured"):
        dist.barrier()
    store.set(f"handle of {rank}", dist.distributed_c10d._get_reconfigure_handle())
    training = Training(folder)
    if rank != 4:
        regroup(1, [0, 1, 2, 3])
        training.lose(victim=1)
        regroup(2, [0, 2, 3], set)
        training.resume()
        with pytest.raises(ValueError, match="lack this rank's own"):
            regroup(9, [1])
        training.run_until(6)
        store.set("a rank is wanted", "")
    regroup(3, [0, 4, 3, 2])
    training.run_until(9)
    training.check(folder)
    dist.destroy_process_group()
