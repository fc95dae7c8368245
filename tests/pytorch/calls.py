"""Each call of torch.distributed, against values that every rank computes by itself."""

import ctypes
import functools
import itertools
import os
import sys
import threading
import time
import weakref
from datetime import timedelta
from unittest import mock

import pytest
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
REALS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
DTYPES = [*INTEGERS, *REALS, torch.bool, torch.complex64, torch.complex128]
COMBINE = {
    ReduceOp.SUM: torch.add,
    ReduceOp.AVG: torch.add,
    ReduceOp.PRODUCT: torch.mul,
    ReduceOp.MIN: torch.minimum,
    ReduceOp.MAX: torch.maximum,
    ReduceOp.BAND: torch.bitwise_and,
    ReduceOp.BOR: torch.bitwise_or,
    ReduceOp.BXOR: torch.bitwise_xor,
}
LARGE = 300_001


def data(seed, count, dtype=torch.float32):
    """Small whole numbers, whose sums and products are exact in every type."""
    generator = torch.Generator().manual_seed(seed)
    if dtype.is_complex:
        return torch.view_as_complex(data(seed, 2 * count, dtype.to_real()).view(count, 2))
    low, high = (0, 2) if dtype == torch.bool else (-4 if dtype.is_signed else 0, 5)
    return torch.randint(low, high, (count,), generator=generator).to(dtype)


def same(got, expected):
    torch.testing.assert_close(got, expected, rtol=0, atol=0)


def reduced(op, tensors):
    if tensors[0].is_complex():
        return torch.view_as_complex(reduced(op, [*map(torch.view_as_real, tensors)]))
    result = functools.reduce(COMBINE[op], tensors)
    if op != ReduceOp.AVG:
        return result
    return result.div(len(tensors), rounding_mode="trunc" if result.dtype in INTEGERS else None)


def operations_on(dtype):
    if dtype.is_complex:
        return [ReduceOp.SUM, ReduceOp.AVG]
    if dtype == torch.bool:
        return [op for op in COMBINE if op != ReduceOp.AVG]
    return list(COMBINE)[: 5 if dtype in REALS else None]


def strided(tensor):
    """The same values, with gaps between them."""
    return torch.stack([tensor, tensor], dim=1)[:, 0]


def shapes():
    """Each case's number of items and dtype, and how its tensors lie in memory."""
    yield from ((7, dtype, torch.clone) for dtype in DTYPES)
    yield from ((count, torch.float32, torch.clone) for count in (0, 1, LARGE))
    yield 7, torch.int64, strided


def check_reductions(rank, size):
    for count, dtype, lay in shapes():
        inputs = [data(r, count * size, dtype) for r in range(size)]
        for op in operations_on(dtype):
            expected = reduced(op, inputs)
            dist.all_reduce(mine := lay(inputs[rank]), op)
            same(mine, expected)

            dist.reduce(mine := lay(inputs[rank]), size - 1, op)
            same(mine, expected if rank == size - 1 else inputs[rank])

            share = lay(torch.zeros(count, dtype=dtype))
            dist.reduce_scatter_tensor(share, mine := lay(inputs[rank]), op)
            same(share, expected.tensor_split(size)[rank])
            same(mine, inputs[rank])

            cuts = [count * r // 2 for r in range(1, size)]
            parts = [lay(part) for part in inputs[rank].tensor_split(cuts)]
            dist.reduce_scatter(share := lay(torch.zeros_like(parts[rank])), parts, op)
            same(share, expected.tensor_split(cuts)[rank])


def check_broadcasts_gathers_and_scatters(rank, size):
    for (count, dtype, lay), root in itertools.product(shapes(), (0, size - 1)):
        inputs = [data(r, count, dtype) for r in range(size)]
        blank = torch.zeros(count, dtype=dtype)

        dist.broadcast(mine := lay(inputs[rank]), root)
        same(mine, inputs[root])

        dist.all_gather_into_tensor(whole := lay(blank.repeat(size)), lay(inputs[rank]))
        same(whole, torch.cat(inputs))

        dist.all_gather(parts := [lay(blank) for _ in inputs], lay(inputs[rank]))
        same(parts, inputs)

        parts = [lay(blank) for _ in inputs] if rank == root else None
        dist.gather(lay(inputs[rank]), parts, root)
        same(parts, inputs if rank == root else None)

        parts = [lay(part) for part in inputs] if rank == root else None
        dist.scatter(mine := lay(blank), parts, root)
        same(mine, inputs[rank])

    uneven = [data(r, 3 * r) for r in range(size)]
    dist.all_gather(parts := [torch.zeros_like(part) for part in uneven], uneven[rank])
    same(parts, uneven)


def check_all_to_all(rank, size):
    for count, dtype, lay in shapes():
        sent = [data(rank * size + r, count, dtype) for r in range(size)]
        expected = torch.cat([data(r * size + rank, count, dtype) for r in range(size)])
        dist.all_to_all_single(got := lay(torch.zeros_like(expected)), lay(torch.cat(sent)))
        same(got, expected)

        def rows(source, destination, count=count, dtype=dtype):
            number = (source + 2 * destination) % 3
            return data(source * size + destination, number * count, dtype).view(number, count)

        sent = [rows(rank, r) for r in range(size)]
        expected = [rows(r, rank) for r in range(size)]
        got = lay(torch.zeros_like(torch.cat(expected)))
        dist.all_to_all_single(got, torch.cat(sent), [*map(len, expected)], [*map(len, sent)])
        same(got, torch.cat(expected))

        got = [lay(torch.zeros_like(part)) for part in expected]
        dist.all_to_all(got, [lay(part) for part in sent])
        same(got, expected)


def check_ranks_may_spell_a_call_differently(rank, size):
    for count, odd_one in itertools.product((3, LARGE), (0, size - 1)):
        inputs = [data(r, count * size) for r in range(size)]
        got = torch.zeros(count * size)
        splits = [count] * size if rank == odd_one else None
        dist.all_to_all_single(got, inputs[rank], splits, splits)
        same(got, expected := torch.cat([theirs.chunk(size)[rank] for theirs in inputs]))

        got.zero_()
        if rank == odd_one:
            dist.all_to_all(list(got.chunk(size)), list(inputs[rank].chunk(size)))
        else:
            dist.all_to_all_single(got, inputs[rank])
        same(got, expected)

        for in_place in (False, True):
            got.zero_().chunk(size)[rank].copy_(mine := inputs[rank][:count])
            if rank == odd_one:
                dist.all_gather(list(got.chunk(size)), mine)
            else:
                dist.all_gather_into_tensor(got, got.chunk(size)[rank] if in_place else mine)
            same(got, torch.cat([theirs[:count] for theirs in inputs]))

        share = torch.zeros(count)
        if rank == odd_one:
            dist.reduce_scatter(share, list(inputs[rank].chunk(size)))
        else:
            dist.reduce_scatter_tensor(share, inputs[rank])
        same(share, sum(inputs).chunk(size)[rank])


def check_sparse_sums(rank, size):
    def sparse(seed, entries, shape, sparse_dims, dtype):
        generator = torch.Generator().manual_seed(seed)
        indices = [torch.randint(n, (entries,), generator=generator) for n in shape[:sparse_dims]]
        dense = torch.Size(shape[sparse_dims:])
        values = data(seed, entries * dense.numel(), dtype).view(entries, *dense)
        return torch.sparse_coo_tensor(torch.stack(indices), values, shape, check_invariants=True)

    forms = [((9,), 1, torch.int64), ((5, 4, 3), 2, torch.float64), ((9000, 32), 1, torch.float32)]
    started = []
    for form, most in itertools.product(forms, (0, 6, 4000)):
        inputs = [sparse(r, most * r // (size - 1), *form) for r in range(size)]
        mine = inputs[rank].clone()
        expected = sum(theirs.to_dense() for theirs in inputs)
        started.append((dist.all_reduce(mine, async_op=True), mine, expected))
    # Rank 0's sums must go on while it waits for something else.
    if rank == 0:
        dist.barrier()
    for work, mine, expected in started[:: 1 if rank % 2 else -1]:
        work.wait()
        same(mine.to_dense(), expected)
        assert mine.is_coalesced()
    if rank != 0:
        dist.barrier()
    with pytest.raises(ValueError, match="sparse tensors of ranks 0 and 1 differ in shape"):
        dist.all_reduce(torch.ones(2 + rank).to_sparse())


def check_a_wait_that_times_out_may_be_repeated(rank, size):
    store = dist.distributed_c10d._get_default_store()
    total, got = torch.ones(1), torch.zeros(1)
    if rank == 0:
        store.wait([f"{r} has polled" for r in range(1, size)])
        dist.all_reduce(total)
        for peer in range(1, size):
            dist.send(total, peer)
        return
    works = [dist.all_reduce(total, async_op=True), dist.irecv(got, 0)]
    for work in works * 2:
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(timedelta(milliseconds=20))
    store.set(f"{rank} has polled", "")
    assert works[0].wait() and works[1].wait(timedelta(seconds=60))
    assert total.item() == got.item() == size


def check_a_monitored_barrier_leaves_messages_alone(rank, size):
    work = dist.irecv(got := torch.zeros(1))
    dist.group.WORLD.monitored_barrier(timedelta(seconds=60))
    dist.send(torch.ones(1), (rank + 1) % size)
    work.wait()
    assert got.item() == 1


def check_options_and_splits(rank, size):
    group = dist.new_group(timeout=timedelta(seconds=77))
    options = group._get_backend(torch.device("cpu")).options
    assert (options.backend, options._timeout.seconds) == ("tutti", 77)
    if torch.__version__ >= "2.9":
        members = list(range(rank % 2, size, 2))
        part = group.split_group(members, timeout=timedelta(seconds=55))
        part.allreduce([mine := data(rank, 5)]).wait()
        same(mine, sum(data(r, 5) for r in members))
        of_part = part._get_backend(torch.device("cpu")).options
        assert (of_part.global_ranks_in_group, of_part._timeout.seconds) == (members, 55)
        assert options._timeout.seconds == 77
        part.shutdown()
    dist.destroy_process_group(group)


def check_outputs_that_overlap_inputs(rank, size):
    inputs = [data(r, LARGE * size) for r in range(size)]
    whole = inputs[rank].clone()
    dist.reduce_scatter_tensor(whole.chunk(size)[rank], whole)
    dist.all_gather_into_tensor(whole, whole.chunk(size)[rank])
    same(whole, sum(inputs))

    whole = inputs[rank].clone()
    dist.all_gather(list(whole.chunk(size)), whole[:LARGE])
    same(whole, torch.cat([theirs[:LARGE] for theirs in inputs]))

    dist.all_to_all_single(whole := inputs[rank].clone(), whole)
    same(whole, torch.cat([theirs.chunk(size)[rank] for theirs in inputs]))


def check_coalesced_calls(rank, size):
    inputs = [[data(r, 2 * size), data(r + 9, 5 * size)] for r in range(size)]
    by_tensor = list(zip(*inputs))
    dist.all_reduce_coalesced(mine := [one.clone() for one in inputs[rank]], ReduceOp.AVG)
    same(mine, [sum(tensors) / size for tensors in by_tensor])

    lists = [[torch.zeros_like(one) for one in theirs] for theirs in inputs]
    dist.all_gather_coalesced(lists, inputs[rank])
    same(lists, inputs)

    wholes = [torch.zeros(size * len(one)) for one in inputs[rank]]
    with dist._coalescing_manager():
        for whole, one in zip(wholes, inputs[rank]):
            dist.all_gather_into_tensor(whole, one)
    same(wholes, [torch.cat(tensors) for tensors in by_tensor])

    shares = [torch.zeros(len(one) // size) for one in inputs[rank]]
    with dist._coalescing_manager():
        for share, one in zip(shares, inputs[rank]):
            dist.reduce_scatter_tensor(share, one)
    same(shares, [sum(tensors).chunk(size)[rank] for tensors in by_tensor])


def check_parameters_and_inference_tensors(rank, size):
    mean = (size - 1) / 2
    dist.all_reduce(parameter := torch.full((3,), float(rank), requires_grad=True), ReduceOp.AVG)
    same(parameter.detach(), torch.full((3,), mean))
    with torch.inference_mode():
        mine = strided(torch.full((3,), float(rank)))
        future = dist.all_reduce(mine, ReduceOp.AVG, async_op=True).get_future()
    same(future.wait(), [torch.full((3,), mean)])


def check_messages(rank, size):
    before, after = (rank - 1) % size, (rank + 1) % size
    for count, dtype, lay in shapes():
        got = [lay(torch.zeros(count, dtype=dtype)) for _ in range(2)]
        works = [dist.isend(lay(data(rank + tag, count, dtype)), after, tag=tag) for tag in (0, 5)]
        assert dist.recv(got[1], tag=5) == before
        dist.recv(got[0], before)
        for work in works:
            work.wait()
        same(got, [data(before + tag, count, dtype) for tag in (0, 5)])

    got = torch.zeros(LARGE)
    batch = [dist.P2POp(dist.isend, data(rank, LARGE), after), dist.P2POp(dist.irecv, got, before)]
    for work in dist.batch_isend_irecv(batch):
        work.wait()
    same(got, data(before, LARGE))


def check_objects(rank, size):
    objects = [{"rank": r, "text": "x" * 1000 * r} for r in range(size)]
    dist.all_gather_object(got := [None] * size, objects[rank])
    assert got == objects
    dist.gather_object(objects[rank], got := [None] * size if rank == 1 else None, 1)
    assert got == (objects if rank == 1 else None)
    dist.broadcast_object_list(got := [objects[rank]], 1)
    assert got == [objects[1]]
    dist.scatter_object_list(got := [None], objects if rank == 0 else None, 0)
    assert got == [objects[rank]]
    if rank == 0:
        dist.send_object_list(objects, 1)
    if rank == 1:
        dist.recv_object_list(got := [None] * size, 0)
        assert got == objects


def check_subgroups(rank, size):
    hosts = os.environ["TUTTI_NODE_MAP"].split(",")
    for members, of_job in itertools.product(([0, size - 1], [1], [size - 2, size - 1]), (0, 1)):
        # The setting may describe the job, or the group that is being made.
        node_map = ",".join(host for r, host in enumerate(hosts) if of_job or r in members)
        with mock.patch.dict(os.environ, TUTTI_NODE_MAP=node_map):
            group = dist.new_group(members)
        if rank not in members:
            continue
        work = dist.all_reduce(mine := data(rank, LARGE), group=group, async_op=True)
        dist.broadcast(last := data(rank, 5), members[-1], group=group)
        work.wait()
        same(mine, sum(data(r, LARGE) for r in members))
        same(last, data(members[-1], 5))
        dist.destroy_process_group(group)
        with pytest.raises(RuntimeError, match="has been destroyed"):
            group.allreduce([mine])


def check_a_barrier_ends_the_calls_before_it(rank, size):
    tensors = [data(rank + i, LARGE) for i in range(4)]
    for tensor in tensors:
        dist.all_reduce(tensor, ReduceOp.AVG, async_op=True)
    dist.barrier(async_op=True).get_future().wait()
    same(tensors, [sum(data(r + i, LARGE) for r in range(size)) / size for i in range(4)])


def check_a_future_completes_while_the_interpreter_is_locked(rank, size):
    sleep_holding_the_lock = ctypes.PyDLL(None).usleep
    mine = data(rank, LARGE)
    if rank == 0:
        time.sleep(0.1)
    future = dist.all_reduce(mine, ReduceOp.AVG, async_op=True).get_future()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # No other thread gets the lock from now on.
    deadline = time.monotonic() + 60
    while not future.done():
        assert time.monotonic() < deadline
        sleep_holding_the_lock(1000)
    sys.setswitchinterval(interval)
    same(mine, sum(data(r, LARGE) for r in range(size)) / size)


def check_a_callback_may_wait_for_another_call(rank, size):
    def sum_again(first):
        return dist.all_reduce(first.value()[0], async_op=True).get_future().wait()[0]

    if rank == 0:
        time.sleep(0.1)
    future = dist.all_reduce(data(rank, 5), async_op=True).get_future().then(sum_again)
    same(future.wait(), size * sum(data(r, 5) for r in range(size)))


def check_futures_complete_in_any_order(rank, size):
    got = torch.zeros(5)
    late = dist.irecv(got, (rank - 1) % size).get_future()
    dist.all_reduce(torch.ones(1), async_op=True).get_future().wait()
    dist.send(data(rank, 5), (rank + 1) % size)
    same(late.wait(), [data((rank - 1) % size, 5)])


def check_a_dropped_work_ends_and_frees_its_tensor(rank, size):
    freed = threading.Event()
    tensor = data(rank, LARGE)
    weakref.finalize(tensor.untyped_storage(), freed.set)
    dist.all_reduce(tensor, async_op=True)
    del tensor
    assert freed.wait(60)
    work = dist.all_reduce(ones := torch.ones(1), async_op=True)
    while not work.is_completed():
        time.sleep(0.001)
    assert ones.item() == size


def check_threads_may_share_a_group(rank, size):
    results = []

    def pass_around(tag):
        for step in range(50):
            work = dist.isend(data(tag + step, 9), (rank + 1) % size, tag=tag)
            dist.recv(got := torch.zeros(9), (rank - 1) % size, tag=tag)
            work.get_future().wait() if step % 2 else work.wait()
            results.append(torch.equal(got, data(tag + step, 9)))

    threads = [threading.Thread(target=pass_around, args=(tag,)) for tag in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [True] * 150


def check_half_sums_are_as_precise_as_gloos(rank, size):
    gloo = dist.new_group(backend="gloo")
    for dtype, count in itertools.product((torch.float16, torch.bfloat16), (2000, LARGE)):
        generator = torch.Generator().manual_seed(1)
        inputs = torch.randn(size, count, generator=generator).to(dtype)
        errors = []
        for group in (None, gloo):
            dist.all_reduce(mine := inputs[rank].clone(), group=group)
            errors.append((mine.double() - inputs.double().sum(0)).abs().mean())
        assert errors[0] <= errors[1] * 1.1, errors  # The two add in different orders.
    dist.destroy_process_group(gloo)


def check_refusals(rank, size):
    backend = dist.group.WORLD._get_backend(torch.device("cpu"))
    floats = torch.ones(size)
    for call, message in [
        (lambda: backend.allreduce([torch.ones(1, device="meta")]), "one is on meta"),
        (lambda: backend.broadcast([floats.to_sparse()]), "takes dense tensors"),
        (lambda: dist.all_reduce(floats.to_sparse(), ReduceOp.MAX), "take only ReduceOp.SUM"),
        (lambda: dist.all_reduce_coalesced([floats, floats + 1], ReduceOp.BOR), "no ReduceOp"),
        (
            lambda: dist.all_reduce(floats, ReduceOp.BOR),
            "no ReduceOp.BOR for tensors of type Float",
        ),
        (lambda: dist.all_reduce(floats.to(torch.float8_e5m2)), "of type Float8_e5m2"),
        (lambda: dist.all_gather_into_tensor(floats, torch.ones(2)), "they must be equal"),
        (lambda: dist.all_gather_into_tensor(floats, torch.ones(1).int()), "must have one type"),
        (lambda: dist.broadcast(floats, group_src=size), f"rank {size} is not from 0"),
        (lambda: dist.irecv(floats, 0, tag=-1), "tag -1 is negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    dist.all_reduce(floats)
    same(floats, torch.full((size,), float(size)))
