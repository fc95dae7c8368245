"""An mpi4py program that checks its own results. Python loads the host late, and privately."""

from array import array
from typing import Any

from mpi4py import MPI


def keep_left(left: Any, right: Any, datatype: MPI.Datatype) -> None:
    assert datatype == MPI.INT
    right[:] = left


def main() -> None:
    world = MPI.COMM_WORLD
    rank, ranks = world.Get_rank(), world.Get_size()

    total = array("d", [rank + 1.0] * 1000)
    received = array("i", [-1])
    mine = array("i", [rank])
    copy, duplication = world.Idup()
    MPI.Request.Waitall(
        [
            duplication,
            world.Iallreduce(MPI.IN_PLACE, total),
            world.Irecv(received),
            world.Isend(mine, (rank + 1) % ranks),
        ]
    )
    assert set(total) == {ranks * (ranks + 1) / 2}
    assert received[0] == (rank - 1) % ranks

    backwards = copy.Split(0, -rank)
    first = MPI.Op.Create(keep_left, commute=False)
    backwards.Allreduce(mine, received, op=first)
    first.Free()
    assert received[0] == ranks - 1

    assert world.bcast({"from": rank}, root=1) == {"from": 1}
    assert backwards.allgather("x" * rank) == ["x" * r for r in reversed(range(ranks))]
    assert world.alltoall([(rank, r) for r in range(ranks)]) == [(r, rank) for r in range(ranks)]
    if rank == 0:
        print("passed")


if __name__ == "__main__":
    main()
