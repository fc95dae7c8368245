"""Forks the ranks of a job once PyTorch is loaded, which takes longer than most scenes do.

Usage: forked.py MODULE SCENE RANKS FOLDER

Each rank calls MODULE.SCENE(rank, ranks, folder), with the variables that torchrun would set, and
writes its output to FOLDER/RANK.txt. Unlike torchrun, this lets the others go on when one fails.
It prints their exit statuses.
"""

import importlib
import os
import socket
import sys
from pathlib import Path

import torch._dynamo  # noqa: F401 Each rank's first optimizer would load it.

scene = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
ranks, folder = int(sys.argv[3]), Path(sys.argv[4])
with socket.create_server(("127.0.0.1", 0)) as free:
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free.getsockname()[1]))

children = []
for rank in range(ranks):
    if (child := os.fork()) == 0:
        os.environ.update(RANK=str(rank), WORLD_SIZE=str(ranks))
        with open(folder / f"{rank}.txt", "w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        scene(rank, ranks, folder)
        sys.exit()
    children.append(child)
print(*(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children))
