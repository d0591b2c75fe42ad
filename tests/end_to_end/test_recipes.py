"""The recipes in cluster/. `ssh` and `sbatch` are stand-ins that run the job on this machine."""

import importlib
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from distributed import Client, Security
from runs import ENDLESS, PATIENCE, SMALL, assert_as_one_go, process, run, sweep_file, wait_until

import spinsweep as ss
from spinsweep.store.table import Table

RECIPES = Path(__file__).parents[2] / "cluster"
AWKWARD = "a b'$(touch x);\"#"


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.syspath_prepend(RECIPES)
    return importlib.import_module


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    def install(name, script):
        (path := tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)
        return path

    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    return install


def assert_admits_only_its_own(cluster):
    address = cluster.scheduler_address
    assert address.startswith("tls://127.0.0.1:")
    for where, keys in ((address.replace("tls:", "tcp:"), None), (address, Security.temporary())):
        with pytest.raises((OSError, RuntimeError)):
            Client(where, security=keys, timeout=0.3)
    # This client trusts the scheduler, so only the scheduler can be the one to refuse.
    stranger = Security.temporary()
    stranger.tls_ca_file = cluster.security.tls_ca_file
    with pytest.raises(OSError, match=r"Timed out|SSL|closed"):
        Client(address, security=stranger, timeout=0.3)


def test_ssh_workers_run_a_sweep_and_keep_strangers_out(recipe, stand_in, tmp_path):
    stand_in("ssh", 'for last; do :; done; exec sh -c "exec $last"')
    python = stand_in(AWKWARD, f'exec {shlex.quote(sys.executable)} "$@"')
    before = set(psutil.Process().children())
    with recipe("ssh").cluster(["host"], "127.0.0.1", str(python), 1) as cluster, Client(cluster) as client:
        (worker,) = set(psutil.Process().children()) - before
        assert "PRIVATE KEY" not in str(worker.cmdline()) + str(worker.environ())
        assert {each.laddr.ip for each in worker.net_connections()} == {"127.0.0.1"}
        assert_admits_only_its_own(cluster)
        run(tmp_path / "store.zarr", client, **SMALL)
    assert not worker.is_running()
    assert_as_one_go(tmp_path / "store.zarr", **SMALL)


def test_a_host_that_cannot_be_reached_is_named(recipe, stand_in):
    stand_in("ssh", "exit 255")
    with pytest.raises(ss.RunError, match="node7"), recipe("ssh").cluster(["node7"], "127.0.0.1"):
        pass


@pytest.mark.slow
def test_ctrl_c_on_the_big_machine_saves_and_leaves_no_worker(tmp_path):
    words = RECIPES / "machine.py", sweep_file(tmp_path, **ENDLESS), "--processes", 2
    run(**ENDLESS | {"evaluation": 10})  # compiles
    with process(*words, cwd=tmp_path, start_new_session=True) as child:
        wait_until(lambda: (tmp_path / "sweep.zarr/zarr.json").exists())
        workers = psutil.Process(child.pid).children()
        spent = sum(worker.cpu_times().user for worker in workers)
        wait_until(lambda: sum(worker.cpu_times().user for worker in workers) > spent + 2)
        os.killpg(child.pid, signal.SIGINT)
        messages = child.communicate(timeout=PATIENCE)[1]
    assert (child.returncode, len(workers)) == (130, 2)
    assert messages.startswith("interrupted: ")
    assert not any(worker.is_running() for worker in workers)
    assert Table.open(tmp_path / "sweep.zarr").checkpoints()


def test_slurm_jobs_get_private_keys_and_quoted_paths(recipe, stand_in, tmp_path, monkeypatch):
    stand_in("sbatch", "echo 1")
    stand_in("scancel", "")
    (folder := tmp_path / AWKWARD).mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "executable", str(stand_in(f"{AWKWARD}python", 'printf "%s\\n" "$@"')))
    with recipe("slurm").cluster(minutes=100, partition="short", interface="lo") as cluster:
        script = cluster.job_script()
        words = subprocess.run(["sh"], input=script, text=True, capture_output=True).stdout.splitlines()
        key = Path(words[words.index("--tls-key") + 1])
        assert key.parent.parent == folder
        assert key.stat().st_mode & 0o77 == key.parent.stat().st_mode & 0o77 == 0
        assert {"#SBATCH -t 100", "#SBATCH -p short"} <= set(script.splitlines())
        assert words[words.index("--lifetime") + 1] == "5400s"
        assert_admits_only_its_own(cluster)
    assert [path.name for path in folder.iterdir()] == ["slurm-logs"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"account": "mine\necho"}, "plain name"),
        ({"memory": "lots"}, "cannot describe"),
        ({}, "refuses.*full"),
    ],
)
def test_a_job_that_cannot_run_is_refused(recipe, stand_in, tmp_path, monkeypatch, options, message):
    stand_in("sbatch", "echo full >&2; exit 1")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ss.InputError, match=message), recipe("slurm").cluster(interface="lo", **options):
        pass
