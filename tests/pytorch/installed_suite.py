"""Runs the distributed tests that PyTorch installs, as for Gloo on CPUs, with Tutti in its place.

`./dev test-pytorch-suite` runs this. Arguments go to unittest, such as `-k all_reduce`.
"""

import importlib.util
import multiprocessing
import os
import re
import sys
import tempfile
import types
import unittest

# These check the words of an error of Gloo's. They run with Tutti's words in their place.
WORDING = {
    "test_barrier_timeout_full_group",
    "test_barrier_timeout_global",
    "test_barrier_timeout_group",
    "test_monitored_barrier_gloo_rank_0_timeout",
}
# This one checks Gloo's name, and the number of its threads.
NAME = {"test_ddp_logging_data_cpu"}

scratch = tempfile.TemporaryDirectory()
os.chdir(scratch.name)
os.environ.update(
    BACKEND="gloo",
    WORLD_SIZE="3",
    INIT_METHOD=f"file://{scratch.name}/store",
    TUTTI_REPLACE_GLOO="on",
    UCX_NET_DEVICES="lo",
    GLOO_SOCKET_IFNAME="lo",
    OMP_NUM_THREADS="1",
    CUDA_VISIBLE_DEVICES="",
)
# The tests' base class comes from a package that conda-forge lacks. They use nothing that it adds.
if importlib.util.find_spec("expecttest") is None:
    sys.modules["expecttest"] = types.ModuleType("expecttest")
    vars(sys.modules["expecttest"]).update(TestCase=unittest.TestCase, ACCEPT=False)

# They read the variables above as they are imported.
import torch
from torch.testing._internal.distributed import distributed_test


class OnTutti(distributed_test.TestDistBackend, distributed_test.DistributedTest._DistTestBase):
    def setUp(self):
        if self._testMethodName in NAME:
            self.skipTest("it is about Gloo itself")
        super().setUp()
        # Forked, since starting three interpreters for each test would take half an hour.
        self._start_processes(multiprocessing.get_context("fork").Process)

    def run_test(self, test_name, parent_pipe):
        backend = torch.distributed.group.WORLD._get_backend(torch.device("cpu"))
        assert backend.name() == "tutti"
        super().run_test(test_name, parent_pipe)

    def assertRaisesRegex(self, kind, words, *args, **kwargs):
        if self._testMethodName in WORDING:
            words = re.compile("timed out|failed to pass")
        return super().assertRaisesRegex(kind, words, *args, **kwargs)


if __name__ == "__main__":
    unittest.main(verbosity=2)
