#!/usr/bin/env python3
"""Runs `rwgraph opt`, onnxsim and onnxslim on ONNX files, and prints the nodes that each leaves
and its best time from file to file. Exits with 1 if ours leaves more nodes than either.

    bench/simplifiers.py model.onnx...

Each peer is timed twice: as its command, and as a call in a process that has already imported it.
Constant nodes are not counted, since initializers are not.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import onnx
import onnxsim
import onnxslim

FAILED = float("inf")


def best_milliseconds(work: Callable[[], object], output: Path, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        output.unlink(missing_ok=True)
        start = time.perf_counter()
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                work()
        except (RuntimeError, subprocess.CalledProcessError):
            return FAILED
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def count_nodes(path: Path) -> float:
    if not path.exists():
        return FAILED
    nodes = onnx.load(path, load_external_data=False).graph.node
    return sum(node.op_type != "Constant" for node in nodes)


def compare(model: str, output: Path, options: argparse.Namespace) -> bool:
    def command(*words: str) -> Callable[[], object]:
        return lambda: subprocess.run([*words, str(output)], check=True, capture_output=True)

    def measure(work: Callable[[], object]) -> tuple[float, float]:
        return best_milliseconds(work, output, options.rounds), count_nodes(output)

    our_time, our_nodes = measure(command(options.rwgraph, "opt", model, "-o"))
    sim_time, sim_nodes = measure(command(sys.executable, "-m", "onnxsim", model))
    slim_time, slim_nodes = measure(command(sys.executable, "-m", "onnxslim", model))
    sim_call, _ = measure(lambda: onnx.save(onnxsim.simplify(model)[0], output))
    slim_call, _ = measure(lambda: onnxslim.slim(model, str(output)))
    figures = [count_nodes(Path(model)), our_nodes, sim_nodes, slim_nodes, our_time]
    cells = ["fails" if x == FAILED else f"{x:.0f}" for x in [*figures, sim_time, slim_time]]
    ratios = [
        f"{min(pair) / our_time:.1f}" for pair in ((sim_time, slim_time), (sim_call, slim_call))
    ]
    print("|", " | ".join([Path(model).stem, *cells, *ratios]), "|", flush=True)
    return our_nodes <= min(sim_nodes, slim_nodes)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="MODEL.onnx")
    parser.add_argument("--rwgraph", default="rwgraph", help="the program to run")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(
        "| model | nodes | ours | onnxsim's | onnxslim's | ours, ms | onnxsim, ms | onnxslim, ms "
        "| times the faster command | times the faster call |"
    )
    print("|---" + "|--:" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "simplified.onnx")
        return int(not all([compare(model, output, options) for model in options.models]))


if __name__ == "__main__":
    sys.exit(main())
