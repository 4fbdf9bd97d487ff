"""Real jobs, stopped midway or run elsewhere, against an undisturbed run."""

import json
import os
import resource
import signal
import subprocess
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import dask
import distributed
import numpy as np
import pytest

from differentia import errors
from tests.conftest import COMMAND
from tests.networks import flu_and_cold, two_layer
from tests.servers import wait_until_serving

CASE_COUNT = 1500


@dataclass
class Job:
    folder: Path

    @property
    def output(self):
        return self.folder / "out.jsonl"

    def arguments(self, *flags):
        return [
            "batch",
            str(self.folder / "cases.jsonl"),
            "--output",
            str(self.output),
            "--method",
            "sample",
            *map(str, flags),
        ]

    def start(self, *flags, **options):
        return subprocess.Popen([*COMMAND, *self.arguments(*flags)], stderr=subprocess.PIPE, text=True, **options)

    def wait_until_midway(self, process):
        while not any(json.loads(path.read_bytes())["size"] for path in self.folder.glob("out.jsonl.progress/*.json")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.005)


@pytest.fixture
def job(store, tmp_path):
    rng = np.random.default_rng(0)
    findings = {f"f{f}": (0.01, {f"d{d}": rng.random() for d in range(4)}) for f in range(8)}
    store.add("clinic", two_layer({f"d{d}": 0.1 for d in range(4)}, findings))
    cases = [
        {"id": f"c{n}", "present": [f"f{f}" for f in rng.choice(8, 3)] if n % 400 else ["bad"]}
        for n in range(CASE_COUNT)
    ]
    (tmp_path / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    return Job(tmp_path)


@pytest.fixture
def undisturbed(job, run):
    run(*job.arguments("--workers", 1), status=3)
    expected = job.output.read_bytes()
    job.output.unlink()
    assert [json.loads(line)["id"] for line in expected.splitlines()] == [f"c{n}" for n in range(CASE_COUNT)]
    return expected


@pytest.mark.slow
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_job_resumes_to_the_same_bytes(job, undisturbed, run, stop, status):
    with job.start("--workers", 2, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        job.wait_until_midway(process)
        process.send_signal(stop)
        # The pipe closes only when the workers have gone too.
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert (process.returncode, job.output.exists()) == (status, False)
    (partial,) = job.folder.glob("out.jsonl.progress/*.part")
    with partial.open("ab") as file:
        file.write(b'{"id": "half a li')
    assert "Resuming after" in run(*job.arguments("--workers", 1), status=3)
    assert job.output.read_bytes() == undisturbed
    assert not list(job.folder.glob("*.progress"))


@pytest.mark.slow
def test_a_job_that_cannot_write_resumes(job, undisturbed, run):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(undisturbed) // 2, resource.RLIM_INFINITY))

    with job.start(preexec_fn=limit_files) as process:
        assert "the same command will resume" in process.communicate(timeout=120)[1]
    assert (process.returncode, job.output.exists()) == (1, False)
    assert "Resuming after" in run(*job.arguments("--workers", 1), status=3)
    assert job.output.read_bytes() == undisturbed


@pytest.mark.slow
@pytest.mark.parametrize("change", ["seed", "input", "revision"])
def test_another_jobs_progress_is_never_mixed_in(job, run, store, change):
    with job.start() as process:
        job.wait_until_midway(process)
        process.kill()
        process.communicate()
    cases, flags = job.folder / "cases.jsonl", ["--workers", 1, "--seed", int(change == "seed")]
    if change == "input":
        cases.write_text(cases.read_text().replace('"c', '"k'))
    if change == "revision":
        store.add("clinic", flu_and_cold())
    message = run(*job.arguments(*flags), status=3)
    assert "Starting afresh" in message
    assert "Resuming" not in message


@pytest.mark.slow
def test_a_server_gives_the_same_bytes(job, undisturbed, run, address):
    run(*job.arguments("--server", address), status=3)
    assert job.output.read_bytes() == undisturbed


@pytest.mark.slow
def test_a_dask_worker_killed_midway_changes_nothing(job, undisturbed):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "n_workers": 2,
        "threads_per_worker": 1,
        "silence_logs": 50,
    }
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),  # how long a dead worker is waited for
        distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
    ):
        victim = cluster.workers[0].pid
        with job.start("--dask", cluster.scheduler_address) as process:
            job.wait_until_midway(process)
            os.kill(victim, signal.SIGKILL)
            assert not job.output.exists()
            message = process.communicate(timeout=180)[1]
    assert process.returncode == 3, message
    assert job.output.read_bytes() == undisturbed


def test_the_stream_pins_its_revision_and_reads_only_a_little_ahead(store, client):
    store.add("flu", flu_and_cold())
    numbers = count()
    results = client.diagnose_batch({"present": ["fevr" if number == 1 else "fever"]} for number in numbers)
    first, second = next(results), next(results)
    assert (first.diagnosis, second.error.reason) == (client.diagnose(["fever"]), "UNKNOWN_FINDING")
    wait_until_serving(client, store.add("flu", flu_and_cold(0.5)))
    assert next(numbers) < 100
    assert {next(results).diagnosis.revision for _ in range(200)} == {"flu@1"}
    results.close()


def test_a_fault_of_the_whole_stream_is_raised(client):
    with pytest.raises(errors.NetworkNotFoundError):
        list(client.diagnose_batch([{"present": []}], network="nope"))
