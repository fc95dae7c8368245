"""One of two ranks under torchrun, whose store keeps what two failed attempts have written."""

import os
import time
from datetime import timedelta

import torch
import torch.distributed as dist

TIMEOUT = timedelta(seconds=60)
rank, attempt = int(os.environ["RANK"]), int(os.environ["TORCHELASTIC_RESTART_COUNT"])


def die_if(doomed):
    if doomed:
        time.sleep(1)  # For the other to get ahead.
        os._exit(1)


die_if((attempt, rank) == (0, 0))
dist.init_process_group("tutti", timeout=TIMEOUT)
die_if((attempt, rank) == (1, 1))
group = dist.new_group(timeout=TIMEOUT)
dist.all_reduce(total := torch.tensor(rank + 1), group=group)
print(f"attempt {attempt} has the sum {total}")
dist.destroy_process_group()
