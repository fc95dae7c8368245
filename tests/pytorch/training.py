"""Data-parallel training, against the same training in one process."""

import copy
import os

import pytest
import torch
import torch.distributed as dist
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, TensorDataset

BATCH = 4
STEPS = 6


def new_model(seed):
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(8, 128), torch.nn.Tanh(), torch.nn.Linear(128, 128), torch.nn.Tanh()]
    return torch.nn.Sequential(*layers, torch.nn.Linear(128, 1)).double()


def train(model, loader):
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    for _ in range(2):  # Each epoch forks its workers anew.
        for inputs, targets in loader:
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(inputs), targets).backward()
            optimizer.step()


def check_ddp_reaches_the_weights_of_one_process(rank, size):
    torch.manual_seed(7)
    inputs = torch.randn(STEPS * BATCH * size, 8, dtype=torch.float64)
    targets = inputs.sum(1, keepdim=True).sin()
    alone = new_model(seed=0)
    untrained = copy.deepcopy(alone)
    train(alone, DataLoader(TensorDataset(inputs, targets), BATCH * size))
    assert not torch.allclose(alone[0].weight, untrained[0].weight)

    shard = TensorDataset(inputs[rank::size], targets[rank::size])
    loader = DataLoader(shard, BATCH, num_workers=1, multiprocessing_context="fork")
    for hook in (None, allreduce_hook):
        # The ranks start from different weights, and have several buckets.
        model = DistributedDataParallel(new_model(seed=rank), bucket_cap_mb=0.01)
        if hook:
            model.register_comm_hook(None, hook)
        train(model, loader)
        torch.testing.assert_close(
            model.module.state_dict(), alone.state_dict(), rtol=0, atol=1e-12
        )


def check_ddp_with_sparse_gradients(rank, size):
    torch.manual_seed(3)
    bags = torch.randint(50, (STEPS, BATCH * size, 5))
    embedding = torch.nn.EmbeddingBag(50, 8, sparse=True)
    alone = torch.nn.Sequential(embedding, torch.nn.Linear(8, 1)).double()
    shared = DistributedDataParallel(copy.deepcopy(alone))
    for model, batches in ((alone, bags), (shared, bags[:, rank::size])):
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for batch in batches:
            optimizer.zero_grad()
            (model(batch) - 1).square().mean().backward()
            optimizer.step()
    assert shared.module[0].weight.grad.is_sparse
    torch.testing.assert_close(shared.module.state_dict(), alone.state_dict(), rtol=0, atol=1e-12)


def check_a_forked_child_is_refused_and_harms_nothing(rank, size):
    work = dist.all_reduce(ones := torch.ones(1 << 20), async_op=True)
    if (child := os.fork()) == 0:
        status = 1
        try:
            with pytest.raises(RuntimeError, match="a forked process cannot use"):
                dist.barrier()
            dist.destroy_process_group()
            status = 0
        finally:
            os._exit(status)
    work.wait()
    assert os.waitpid(child, 0)[1] == 0
    assert bool((ones == size).all())
