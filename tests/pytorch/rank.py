"""One rank under torchrun, which runs every check in calls.py and training.py."""

import datetime
import warnings

import calls
import torch.distributed as dist
import training

warnings.simplefilter("ignore", FutureWarning)  # Programs still use the deprecated calls.
TIMEOUT = datetime.timedelta(seconds=100)

dist.init_process_group("tutti", timeout=TIMEOUT)
for module in (calls, training):
    for name, check in list(vars(module).items()):  # A warning adds a name.
        if name.startswith("check_"):
            check(dist.get_rank(), dist.get_world_size())
dist.destroy_process_group()

# The second group has the first one's name, and torchrun's store still holds the first one's keys.
dist.init_process_group("tutti", timeout=TIMEOUT)
calls.check_objects(dist.get_rank(), dist.get_world_size())
dist.destroy_process_group()
print("all checks passed")
