"""Runs the other files here as jobs of real processes. `./dev test-pytorch` runs this one."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from jobs import HERE, play, run, torchrun

KILLED = -signal.SIGKILL


def from_pytorch(version: str):
    return pytest.mark.skipif(torch.__version__ < version, reason=f"needs PyTorch {version}")


@pytest.mark.parametrize("hosts", ["0,0", "0,0,0", "0,1,0"])
def test_calls_and_training_under_torchrun(hosts: str) -> None:
    ranks = hosts.count(",") + 1
    output = torchrun(ranks, HERE / "rank.py", TUTTI_NODE_MAP=hosts if "1" in hosts else "")
    assert output.count("all checks passed") == ranks, output
    assert "tutti:" not in output


def test_ranks_meet_again_after_restarts() -> None:
    output = torchrun(2, "--max-restarts=2", HERE / "restarted.py")
    assert output.count("attempt 2 has the sum 3") == 2, output


@pytest.mark.parametrize(
    ("scene", "hosts", "expected", "status_of_last"),
    [
        ("killed", "", "rank 2 died", KILLED),
        ("killed", "0,0,1", "rank 2", KILLED),
        ("timeouts", "", "every timeout named its rank", 0),
        ("leaves_early", "0,0,1", "rank 2 has left", 1),
        ("never_destroyed", "", "the others went on", 0),
    ],
)
def test_faults(scene: str, hosts: str, expected: str, status_of_last: int, tmp_path: Path) -> None:
    outputs = play(f"faults.{scene}", [0, 0, status_of_last], tmp_path, TUTTI_NODE_MAP=hosts)
    assert all(expected in output for output in outputs[:2]), outputs


@from_pytorch("2.10")
@pytest.mark.parametrize(("scene", "last"), [("shrinks", KILLED), ("drops_a_silent_rank", 0)])
def test_shrinking(scene: str, last: int, tmp_path: Path) -> None:
    print(*play(f"recovery.{scene}", [0, 0, 0, last], tmp_path, TUTTI_NODE_MAP="0,0,1,1"))


@from_pytorch("2.14")
@pytest.mark.parametrize("hosts", ["", "0,0,1,1,0"])
def test_three_ranks_go_on_and_a_new_one_joins(hosts: str, tmp_path: Path) -> None:
    print(*play("recovery.reconfigures", [0, KILLED, 0, 0, 0], tmp_path, TUTTI_NODE_MAP=hosts))


def test_a_mesh_on_pretend_hosts_has_a_profile_for_each_group(tmp_path: Path) -> None:
    profile = str(tmp_path / "profile.json")
    play("scenes.mesh", [0] * 4, tmp_path, TUTTI_NODE_MAP="0,0,1,1", TUTTI_PROFILE_JSON=profile)
    assert shapes_of_profiles(tmp_path) == [(2, 1), (2, 1), (2, 2), (2, 2), (4, 2)]
    assert json.loads(Path(profile).read_text())["ranks"] == 4


def shapes_of_profiles(folder: Path) -> list[tuple[int, int]]:
    profiles = [json.loads(file.read_text()) for file in folder.glob("profile*.json")]
    return sorted((profile["ranks"], profile["hosts"]) for profile in profiles)


def test_a_script_for_gloo_gets_the_same_from_tutti(tmp_path: Path) -> None:
    def results(name: str, shapes: list[tuple[int, int]], **settings: str) -> list[object]:
        folder = tmp_path / name
        profile = str(folder / "profile.json")
        play("for_gloo.main", [0] * 4, folder, TUTTI_PROFILE_JSON=profile, **settings)
        assert shapes_of_profiles(folder) == shapes  # They show which groups Tutti served.
        return [torch.load(folder / f"{rank}.pt") for rank in range(4)]

    def check(name: str, shapes: list[tuple[int, int]], **settings: str) -> None:
        torch.testing.assert_close(results(name, shapes, **settings), gloos, rtol=0, atol=1e-12)

    gloos = results("gloo", [], TUTTI_REPLACE_GLOO="off")
    (site := tmp_path / "site.conf").write_text("TUTTI_REPLACE_GLOO=on\n")
    check("one host", [(2, 1), (2, 1), (4, 1)], TUTTI_SITE_FILE=str(site))
    two_hosts = {"TUTTI_REPLACE_GLOO": "on", "TUTTI_NODE_MAP": "0,0,1,1"}
    check("two hosts", [(2, 1), (2, 1), (4, 2)], **two_hosts)
    (tmp_path / "libucp.so.0").touch()
    check("no UCX", [(2, 1), (2, 1)], LD_LIBRARY_PATH=str(tmp_path), **two_hosts)
    assert "Gloo serves this group" in (tmp_path / "no UCX/0.txt").read_text()


def test_the_real_gloo_gets_what_tutti_cannot_serve(tmp_path: Path) -> None:
    play("scenes.stands_in", [0, 0], tmp_path, TUTTI_REPLACE_GLOO="1")


@from_pytorch("2.14")
def test_the_flight_recorder_has_the_calls(tmp_path: Path) -> None:
    play("scenes.flight_recorder", [0, 0], tmp_path, TORCH_FR_BUFFER_SIZE="100")


@pytest.mark.parametrize("hardware", ["l3:1 pu:6", "l3:2 pu:3"])
def test_half_sums_round_once_for_each_level(hardware: str, tmp_path: Path) -> None:
    play("sums.round_once", [0] * 6, tmp_path, TUTTI_TOPOLOGY=hardware)


@pytest.mark.parametrize("hosts", ["", "0,1,0,1,1,2,0"])
def test_reproducible_sums_ignore_the_batch(hosts: str, tmp_path: Path) -> None:
    play("sums.ignore_the_batch", [0] * 7, tmp_path, TUTTI_REPRODUCIBLE="1", TUTTI_NODE_MAP=hosts)


def test_the_wheel_runs_on_a_root_that_has_only_its_environment(tmp_path: Path) -> None:
    in_namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*in_namespace, "true"], check=False).returncode != 0:
        pytest.skip("needs user namespaces")
    job = [sys.executable, HERE / "forked.py", "scenes", "carries_its_libraries", 2, "/tmp"]
    output = run(*in_namespace, HERE / "bare_root", tmp_path, sys.prefix, HERE, "--", *job)
    outputs = [file.read_text() for file in tmp_path.glob("tmp/*.txt")]
    assert output.splitlines()[-1] == "0 0", outputs


def test_the_package_may_be_imported_before_torch() -> None:
    program = "import tutti_torch, torch; print(torch.distributed.Backend.TUTTI)"
    assert run(sys.executable, "-c", program) == "tutti\n"
