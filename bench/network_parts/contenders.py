"""The runtimes as the script sees them: each checks its result once, then takes timed turns."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from .job import Job

TOLERANCES = {"f32": 1e-3, "bf16": 1e-1}
AVX2_ONLY = {"RWC_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "XLA_FLAGS": "--xla_cpu_max_isa=AVX2"}


class Failure(Exception):
    def __init__(self, what: str, log: str = "") -> None:
        super().__init__(": ".join([what, *log.strip().splitlines()[-1:]]))


class FirstRun(NamedTuple):
    cold_ms: float
    start_mb: float
    peak_mb: float
    error: float


class Contender(Protocol):
    first_run: FirstRun

    def take_turn(self, seconds: float) -> float:
        """The median time of a run, in ms."""

    def close(self) -> None: ...


def environment(avx2: bool) -> dict[str, str]:
    return os.environ | {"OPENBLAS_NUM_THREADS": "1"} | (AVX2_ONLY if avx2 else {})


def check(name: str, error: float, precision: str) -> None:
    if not error <= TOLERANCES[precision]:
        raise Failure(f"{name} gave a wrong result, off by {error:.2g} of its range")


class Rwgraph:
    def __init__(self, job: Job, threads: int, avx2: bool, program: str, precision: str) -> None:
        self.program, self.environment = program, environment(avx2)
        self.options = [job.source, f"--threads={threads}", f"--precision={precision}"]
        self.options += map("--feed={}={}".format, job.inputs, job.input_files())
        self.fetches = [f"--fetch={name}" for name in job.outputs]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{i}.npy") for i in range(len(job.outputs))]
            self.call("run", *map("{}={}".format, self.fetches, files))
            error = job.error_of([np.load(file) for file in files])
        check(f"{job.label}: rwgraph", error, precision)
        first = self.bench(0)
        self.first_run = FirstRun(first["cold_ms"], first["start_mb"], first["peak_mb"], error)

    def call(self, command: str, *more: str) -> str:
        words = [self.program, command, *self.options, *more]
        done = subprocess.run(
            words, env=self.environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Failure(f"rwgraph {command} failed", done.stderr)
        return done.stdout

    def bench(self, seconds: float) -> dict[str, float]:
        return dict(json.loads(self.call("bench", *self.fetches, "--json", f"--seconds={seconds}")))

    def take_turn(self, seconds: float) -> float:
        return self.bench(seconds)["median_ms"]

    def close(self) -> None:
        pass


class Peer:
    """A child that runs peers.py. It is stopped between turns, since idle pools often spin."""

    def __init__(self, job: Job, threads: int, avx2: bool, name: str, precision: str) -> None:
        arguments = [name, job.folder, str(threads), precision]
        self.name, self.log = name, Path(job.folder, f"{name}.log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "network_parts.peers", *arguments],
                cwd=Path(__file__).parent.parent,
                env=environment(avx2),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        try:
            self.first_run = FirstRun(*self.read_answer())
            check(name, self.first_run.error, precision)
        except BaseException:
            self.close()
            raise

    def read_answer(self) -> list[float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise Failure(f"{self.name} failed", self.log.read_text())
        self.process.send_signal(signal.SIGSTOP)
        return [float(word) for word in line.split()]

    def take_turn(self, seconds: float) -> float:
        self.process.send_signal(signal.SIGCONT)
        print(seconds, file=self.process.stdin, flush=True)
        return self.read_answer()[0]

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
