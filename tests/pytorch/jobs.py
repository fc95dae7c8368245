"""Jobs of real processes, with a time limit."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TIME_LIMIT = 240


def run(*command: object, **settings: str) -> str:
    """The output of a command, which must succeed. Its children end with it."""
    loopback = {"UCX_NET_DEVICES": "lo", "GLOO_SOCKET_IFNAME": "lo"}
    with subprocess.Popen(
        [*map(str, command)],
        env=os.environ | loopback | {"OMP_NUM_THREADS": "1"} | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output = process.communicate(timeout=TIME_LIMIT)[0]
        finally:
            process.terminate()  # torchrun passes this on to ranks in other process groups.
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode != 0:
        pytest.fail(output, pytrace=False)
    return output


def torchrun(ranks: int, *arguments: object, **settings: str) -> str:
    local = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    return run(*launcher, *local, *arguments, **settings)


def play(scene: str, statuses: list[int], folder: Path, **settings: str) -> list[str]:
    """The outputs of a rank for each status, with which it must end. See forked.py."""
    folder.mkdir(exist_ok=True)
    ranks = len(statuses)
    report = run(sys.executable, HERE / "forked.py", *scene.split("."), ranks, folder, **settings)
    outputs = [(folder / f"{rank}.txt").read_text() for rank in range(ranks)]
    if report.splitlines()[-1].split() != [*map(str, statuses)]:
        pytest.fail("\n".join([report, *outputs]), pytrace=False)
    return outputs
