"""Runs the other files here as jobs of real processes. `./dev test-pytorch` runs this one."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TIME_LIMIT = 240


@contextlib.contextmanager
def started(*arguments: object, **settings: str):
    """A Python process, which ends with the block, as do its children."""
    loopback = {"UCX_NET_DEVICES": "lo", "GLOO_SOCKET_IFNAME": "lo"}
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env=os.environ | loopback | {"OMP_NUM_THREADS": "1"} | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield process
        finally:
            process.terminate()  # torchrun passes this on to ranks in other process groups.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("hosts", ["0,0", "0,0,0", "0,1,0"])
def test_calls_and_training_under_torchrun(hosts: str) -> None:
    ranks = hosts.count(",") + 1
    torchrun = ["-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    node_map = hosts if "1" in hosts else ""
    with started(*torchrun, HERE / "rank.py", TUTTI_NODE_MAP=node_map) as job:
        output = job.communicate(timeout=TIME_LIMIT)[0]
    if job.returncode != 0:
        pytest.fail(output, pytrace=False)
    assert output.count("all checks passed") == ranks, output
    assert "tutti:" not in output


# These ranks have no torchrun, which would end them as soon as one fails.
@pytest.mark.parametrize(
    ("scene", "hosts", "expected", "status_of_last"),
    [
        ("killed", "", "rank 2 died", -signal.SIGKILL),
        ("killed", "0,0,1", "rank 2", -signal.SIGKILL),
        ("timeouts", "", "every timeout named its rank", 0),
        ("leaves_early", "0,0,1", "rank 2 has left", 1),
        ("never_destroyed", "", "the others went on", 0),
    ],
)
def test_faults(scene: str, hosts: str, expected: str, status_of_last: int, tmp_path: Path) -> None:
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(
                started(HERE / "faults.py", scene, rank, tmp_path / "store", TUTTI_NODE_MAP=hosts)
            )
            for rank in range(3)
        ]
        outputs = [rank.communicate(timeout=TIME_LIMIT)[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0, status_of_last], outputs
    assert all(expected in output for output in outputs[:2]), outputs


def test_the_package_may_be_imported_before_torch() -> None:
    program = "import tutti_torch, torch; print(torch.distributed.Backend.TUTTI)"
    with started("-c", program) as process:
        assert process.communicate(timeout=TIME_LIMIT)[0] == "tutti\n"
