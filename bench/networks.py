#!/usr/bin/env python3
"""Times rwgraph beside other CPU runtimes on whole networks, and checks every result.

A MODEL is a frozen .pb, an .onnx file, or a Keras network that the script builds: keras:Xception
for one of keras.applications, or a name from the list below. With none, it takes all of that list.
MODEL@8,128 gives each input's unknown sizes in order; the rest are 1.
The runtimes take turns, each in a process that is stopped while another is timed.
"""

import argparse
import dataclasses
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path

from network_parts import report
from network_parts.contenders import Contender, Failure, Peer, Rwgraph
from network_parts.job import KERAS_NETWORKS, OURS, PEERS, Figures, Job


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="Keras networks: " + ", ".join(KERAS_NETWORKS),
    )
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rwc-bench"
    add = parser.add_argument
    add("models", nargs="*", metavar="MODEL", default=KERAS_NETWORKS)
    add("--rwgraph", default="rwgraph", help="the program to time")
    add("--peers", default=",".join(PEERS), help="default: %(default)s")
    add("--threads", default="1,2", help="default: %(default)s")
    add("--rounds", type=int, default=5, help="turns for each runtime (%(default)s)")
    add("--seconds", type=float, default=0.3, help="the length of a turn (%(default)s)")
    add("--precision", choices=["f32", "bf16"], default="f32", help="ours and OpenVINO's")
    add("--avx2", action="store_true", help="hold all to AVX2, without peers that cannot be")
    add("--cache", type=Path, default=cache, help="for converted models (%(default)s)")
    add("--prepare", action="store_true", help="only fill the cache")
    add("--chart", type=Path, help="draw the ratios in this .svg or .png file")
    add("--json", type=Path, help="write all figures to this file")
    arguments = parser.parse_args()
    arguments.peers = [name for name in arguments.peers.split(",") if name]
    if unknown := set(arguments.peers) - set(PEERS):
        parser.error(f"unknown peers: {', '.join(sorted(unknown))}")
    if arguments.avx2:
        arguments.peers = [name for name in arguments.peers if PEERS[name].can_hold_to_avx2]
    return arguments


def run_part(part: str, *arguments: object) -> None:
    """Keeps TensorFlow, with its threads and its memory, out of this process."""
    command = [sys.executable, "-m", f"network_parts.{part}", *map(str, arguments)]
    done = subprocess.run(
        command, cwd=Path(__file__).parent, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise Failure(f"{part} failed", done.stderr)


def prepare(model: str, cache: Path) -> Job:
    name, _, sizes = model.rpartition("@") if "@" in model else (model, "", "")
    path = Path(name).resolve()
    if name in KERAS_NETWORKS or name.startswith("keras:"):
        name = name.removeprefix("keras:")
        path = cache / f"{name}.pb"
        if not path.exists():
            run_part("keras_networks", name, path)
    label = path.parent.name if path.stem in ("graph", "model") else path.stem
    folder = Job.folder_for(cache, path, sizes)
    if not Job.is_ready(folder):
        print(f"converting {label}", file=sys.stderr)
        run_part("convert", path, sizes, folder)
    return dataclasses.replace(Job.load(folder), label=label + (f"@{sizes}" if sizes else ""))


def start(job: Job, threads: int, arguments: argparse.Namespace) -> dict[str, Contender]:
    job.warm_file_cache()
    ours = Rwgraph(job, threads, arguments.avx2, arguments.rwgraph, arguments.precision)
    contenders: dict[str, Contender] = {OURS: ours}
    for name in arguments.peers:
        if PEERS[name].format not in job.files:
            continue
        try:
            contenders[name] = Peer(job, threads, arguments.avx2, name, arguments.precision)
        except Failure as failure:
            print(f"{job.label}: left out: {failure}", file=sys.stderr)
    return contenders


def measure(job: Job, threads: int, arguments: argparse.Namespace) -> dict[str, Figures]:
    contenders = start(job, threads, arguments)
    try:
        turns = [
            {name: each.take_turn(arguments.seconds) for name, each in contenders.items()}
            for _ in range(arguments.rounds)
        ]
    finally:
        for each in contenders.values():
            each.close()
    return {
        name: Figures(statistics.median(turn[name] for turn in turns), *each.first_run)
        for name, each in contenders.items()
    }


def main() -> None:
    arguments = parse_arguments()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    jobs = [prepare(model, arguments.cache.resolve()) for model in arguments.models]
    for job in jobs:
        for kind, reason in job.refusals.items():
            print(f"{job.label}: no {kind} model: {reason}", file=sys.stderr)
    if arguments.prepare:
        return
    results: dict[int, report.Table] = {}
    for threads in map(int, arguments.threads.split(",")):
        results[threads] = {job.label: measure(job, threads, arguments) for job in jobs}
        report.print_times(threads, results[threads])
    report.print_first_runs(results[max(results)])
    if arguments.chart:
        report.draw_chart(results, arguments.chart)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, default=dataclasses.asdict, indent=1) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as problem:
        sys.exit(f"networks.py: {problem}")
