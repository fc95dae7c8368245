"""A program that asks for Gloo and knows of nothing else. It saves all that it has computed."""

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel


def main(rank, size, folder):
    dist.init_process_group("gloo")
    pair, _ = dist.new_subgroups(2, backend="gloo")
    assert dist.get_backend() == dist.get_backend(pair) == "gloo"
    torch.manual_seed(rank)
    results = {}

    embedding = torch.nn.EmbeddingBag(40, 16, sparse=True)
    layers = torch.nn.Sequential(embedding, torch.nn.Linear(16, 300), torch.nn.Linear(300, 1))
    model = DistributedDataParallel(layers.double())
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    for _ in range(5):
        optimizer.zero_grad()
        model(torch.randint(40, (8, 3))).square().mean().backward()
        optimizer.step()
        dist.monitored_barrier()
    results["weights"] = layers.state_dict()

    for name, group in (("world", dist.group.WORLD), ("pair", pair)):
        members = dist.get_process_group_ranks(group)
        mine = torch.randint(100, (1000 * len(members),))
        dist.all_reduce(largest := mine.clone(), dist.ReduceOp.MAX, group)
        dist.all_gather(gathered := [mine.clone() for _ in members], mine, group)
        dist.all_to_all_single(exchanged := mine.clone(), mine, group=group)
        dist.broadcast_object_list(objects := [mine.tolist()[:3]], members[-1], group)
        results[name] = [largest, gathered, exchanged, objects]

    sent = dist.isend(torch.rand(10), (rank + 1) % size)
    dist.recv(results.setdefault("message", torch.zeros(10)), (rank - 1) % size)
    sent.wait()
    dist.barrier()
    torch.save(results, folder / f"{rank}.pt")
    dist.destroy_process_group()
