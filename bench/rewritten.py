#!/usr/bin/env python3
"""Compares what `rwgraph opt` and Grappler make of frozen graphs: the nodes left, and the time that
TensorFlow takes to run each result with its optimizers off. Exits with 1 if ours has more nodes.

    bench/rewritten.py --target=tensorflow-onednn resnet50.pb mlp.pb@256

A number after @ is the size of every unknown axis, which is otherwise 1.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Run = Callable[[], list[NDArray[np.float32]]]


def rewrite(program: str, path: str, target: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "rewritten.pb")
        command = [program, "opt", path, "-o", str(output), f"--target={target}"]
        subprocess.run(command, check=True, capture_output=True)
        return output.read_bytes()


def check_agreement(runs: list[Run]) -> None:
    for ours, theirs in zip(*(run() for run in runs)):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


def median_milliseconds(runs: list[Run], seconds: float) -> list[float]:
    """Takes turns, so that a change in the machine's speed touches all alike."""
    times: list[list[float]] = [[] for _ in runs]
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        for run, taken in zip(runs, times):
            start = time.perf_counter()
            run()
            taken.append(time.perf_counter() - start)
    return [1e3 * statistics.median(taken) for taken in times]


def compare(model: str, options: argparse.Namespace) -> bool:
    # TensorFlow reads the oneDNN switch as it loads.
    import grappler
    import tensorflow as tf

    path, _, size = model.partition("@")
    graph = tf.compat.v1.GraphDef.FromString(Path(path).read_bytes())
    fetches = grappler.unread_nodes(graph)
    random = np.random.default_rng(0)
    feeds = {
        f"{node.name}:0": random.normal(
            size=[int(size or 1) if d.size < 0 else d.size for d in node.attr["shape"].shape.dim]
        ).astype(tf.as_dtype(node.attr["dtype"].type).as_numpy_dtype)
        for node in graph.node
        if node.op == "Placeholder"
    }

    def runner(result: tf.compat.v1.GraphDef) -> Run:
        config = tf.compat.v1.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.Graph().as_default() as imported:
            tf.import_graph_def(result, name="")
        session = tf.compat.v1.Session(graph=imported, config=config)
        return lambda: session.run([f"{name}:0" for name in fetches], feeds)

    ours = tf.compat.v1.GraphDef.FromString(rewrite(options.rwgraph, path, options.target))
    theirs = grappler.optimize(grappler.placed(graph, fetches))
    runs = [runner(ours), runner(theirs)]
    check_agreement(runs)
    our_time, their_time = median_milliseconds(runs, options.seconds)
    print(
        f"| {model} | {len(graph.node)} | {len(ours.node)} | {len(theirs.node)} "
        f"| {our_time:.2f} | {their_time:.2f} |",
        flush=True,
    )
    return len(ours.node) <= len(theirs.node)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="GRAPH.pb[@SIZE]")
    parser.add_argument(
        "--target", choices=["tensorflow", "tensorflow-onednn"], default="tensorflow"
    )
    parser.add_argument("--rwgraph", default="rwgraph", help="the program to run")
    parser.add_argument("--seconds", type=float, default=5, help="of timing for each model")
    options = parser.parse_args()
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(options.target == "tensorflow-onednn"))
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    print("| model | nodes | ours | Grappler's | ours, ms | Grappler's, ms |")
    print("|---|--:|--:|--:|--:|--:|")
    outcomes = [compare(model, options) for model in options.models]
    return int(not all(outcomes))


if __name__ == "__main__":
    sys.exit(main())
