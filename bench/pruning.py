#!/usr/bin/env python3
"""Zeroes the scale and shift of every second channel in frozen Keras networks, prunes them, checks
the results in TensorFlow and that a second prune changes no byte, and prints the speed-up.

    bench/pruning.py resnet50.pb mobilenet_v2.pb

bench/network_parts/keras_networks.py writes such files. Unknown sizes are taken as 1.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from rewritten import median_milliseconds


def zero_half(graph: Any) -> None:
    """Keras spells a batch norm as x * factor + (shift - mean * factor), with scale in factor."""
    nodes = {node.name: node for node in graph.node}

    def constant_under(name: str) -> Any:
        node = nodes[name]
        return node if node.op == "Const" else constant_under(node.input[0])

    for node in graph.node:
        if node.name.endswith(("batchnorm/mul", "batchnorm/sub")):
            tensor = constant_under(node.input[node.op == "Mul"]).attr["value"].tensor
            values = tf.make_ndarray(tensor)
            values[..., 1::2] = 0
            tensor.CopyFrom(tf.make_tensor_proto(values))


def runner(path: Path, feeds: dict[str, Any], fetch: str) -> Any:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(path.read_bytes()), name="")
    session = tf.compat.v1.Session(graph=graph)
    return lambda: session.run([f"{fetch}:0"], feeds)


def measure(model: str, folder: Path, options: argparse.Namespace) -> None:
    def rwgraph(*words: object) -> str:
        command = [options.rwgraph, *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    whole, once, twice, sample = (folder / name for name in ("a.pb", "b.pb", "c.pb", "x.npy"))
    graph = tf.compat.v1.GraphDef.FromString(Path(model).read_bytes())
    zero_half(graph)
    whole.write_bytes(graph.SerializeToString())
    source = next(node for node in graph.node if node.op == "Placeholder")
    fetch = next(node.name for node in reversed(graph.node) if node.op == "Identity")
    sizes = [max(size.size, 1) for size in source.attr["shape"].shape.dim]
    np.save(sample, np.random.default_rng(0).normal(size=sizes).astype(np.float32))

    start = time.perf_counter()
    rwgraph("prune", whole, "-o", once, f"--fetch={fetch}")
    seconds = time.perf_counter() - start
    rwgraph("prune", once, "-o", twice, f"--fetch={fetch}")
    if once.read_bytes() != twice.read_bytes():
        raise SystemExit(f"{model}: a second prune changed the graph")
    runs = [runner(path, {f"{source.name}:0": np.load(sample)}, fetch) for path in (whole, once)]
    wanted, got = (run()[0] for run in runs)
    np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max())

    def our_time(path: Path) -> float:
        interface = [f"--feed={source.name}={sample}", f"--fetch={fetch}"]
        return float(json.loads(rwgraph("bench", path, "--json", *interface))["median_ms"])

    before, after = median_milliseconds(runs, options.seconds)
    ours = statistics.median(our_time(whole) / our_time(once) for _ in range(3))
    share = once.stat().st_size / whole.stat().st_size
    print(
        f"| {model} | {share:.1%} | {seconds:.2f} | {before / after:.2f} | {ours:.2f} |", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="GRAPH.pb")
    parser.add_argument("--rwgraph", default="rwgraph", help="the program to run")
    parser.add_argument("--seconds", type=float, default=3, help="of timing in TensorFlow")
    options = parser.parse_args()
    print("| model | size left | prune, s | speed-up in TensorFlow | speed-up in rwgraph |")
    print("|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for model in options.models:
            measure(model, Path(folder), options)


if __name__ == "__main__":
    main()
