"""The bits of sums. See forked.py."""

import itertools
import os
import re

import torch
import torch.distributed as dist
from calls import same


def terms(size, *shape, dtype):
    return torch.randn(size, *shape, generator=torch.Generator().manual_seed(1)).to(dtype)


def round_once(rank, size, folder):
    """Ranks that share a cache are one level, and the caches the next."""
    dist.init_process_group("tutti")
    caches = int(re.match(r"l3:(\d+)", os.environ["TUTTI_TOPOLOGY"])[1])
    for dtype, count in itertools.product((torch.float16, torch.bfloat16), (6, 6000, 1_200_000)):
        # Between 1 and 2, so that a float holds their sums exactly, in any order.
        inputs = (terms(size, count, dtype=torch.float32) % 1 + 1).to(dtype)
        at_once = inputs.float().sum(0).to(dtype)
        of_caches = inputs.float().view(caches, -1, count).sum(1).to(dtype)
        by_levels = of_caches.float().sum(0).to(dtype)

        dist.all_reduce(everywhere := inputs[rank].clone())
        dist.reduce_scatter_tensor(share := inputs.new_empty(count // size), inputs[rank])
        dist.all_gather_into_tensor(scattered := inputs.new_empty(count), share)
        dist.reduce(at_root := inputs[rank].clone(), 1)
        dist.broadcast(at_root, 1)
        for name, got in {"all": everywhere, "scattered": scattered, "root": at_root}.items():
            assert ((got == at_once) | (got == by_levels)).all(), (name, dtype, count)
    dist.destroy_process_group()


def ignore_the_batch(rank, size, folder):
    dist.init_process_group("tutti")
    for members, dtype in itertools.product((3, 4, 6, size), (torch.float32, torch.bfloat16)):
        group = dist.new_group(list(range(members)))
        if rank >= members:
            continue
        rows = terms(size, 4000, 96, dtype=dtype)[rank]
        dist.all_reduce(whole := rows.clone(), group=group)
        for batch in (slice(0, 1), slice(7, 10), slice(100, 164), slice(1111, 3000)):
            dist.all_reduce(part := rows[batch].clone(), group=group)
            same(part, whole[batch])
    dist.destroy_process_group()
