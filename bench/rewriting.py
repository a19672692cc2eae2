#!/usr/bin/env python3
"""Times the whole `rwgraph opt` process, loading and saving included, beside Grappler's passes on
a graph that is already in memory. Each run writes a new file.

A GRAPH is a frozen .pb, or a shape that the script builds at each size of --nodes:
  layers   dense layers in a row, each with several things to rewrite
  deep     one sum, as deep as the graph is large
  wide     one input that every term of one sum reads
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import grappler
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

WIDTH = 4
FLOAT = tf.float32.as_datatype_enum


class Builder:
    """Writes nodes straight into a GraphDef, which is far quicker than making TensorFlow ops."""

    def __init__(self) -> None:
        self.graph = grappler.GraphDef(versions={"producer": tf.version.GRAPH_DEF_VERSION})
        self.random = np.random.default_rng(1)
        source = self.graph.node.add(name="input", op="Placeholder")
        source.attr["dtype"].type = FLOAT
        source.attr["shape"].shape.CopyFrom(tf.TensorShape([WIDTH, WIDTH]).as_proto())

    def __len__(self) -> int:
        return len(self.graph.node)

    def name(self, op: str) -> str:
        return f"part{len(self) // 64}/{op}{len(self)}"

    def op(self, op: str, *inputs: str) -> str:
        node = self.graph.node.add(name=self.name(op), op=op, input=inputs)
        node.attr["T"].type = FLOAT
        if op == "AddN":
            node.attr["N"].i = len(inputs)
        return str(node.name)

    def constant(self, value: NDArray[np.generic]) -> str:
        node = self.graph.node.add(name=self.name("Const"), op="Const")
        tensor = node.attr["value"].tensor
        node.attr["dtype"].type = tensor.dtype = tf.as_dtype(value.dtype).as_datatype_enum
        tensor.tensor_content = value.tobytes()
        for size in value.shape:
            tensor.tensor_shape.dim.add(size=size)
        return str(node.name)

    def weights(self, rank: int = 2) -> str:
        return self.constant(self.random.uniform(-0.5, 0.5, [WIDTH] * rank).astype(np.float32))


def layers(build: Builder, nodes: int) -> str:
    value = "input"
    while len(build) < nodes:
        product = build.op("MatMul", build.op("Identity", value), build.weights())
        hidden = build.op("Relu", build.op("BiasAdd", product, build.weights(1)))
        order = build.constant(np.array([1, 0], np.int32))
        for _ in range(2):
            hidden = build.op("Transpose", hidden, order)
        for _ in range(2):
            hidden = build.op("Neg", hidden)
        terms = [build.op("Mul", hidden, other) for other in (value, build.weights())]
        value = build.op("Sigmoid", build.op("AddV2", *terms))
    return value


def deep(build: Builder, nodes: int) -> str:
    total = "input"
    while len(build) < nodes:
        total = build.op("AddV2", total, build.op("Sin", build.op("Mul", "input", build.weights())))
    return total


def wide(build: Builder, nodes: int) -> str:
    terms = []
    while len(build) < nodes:
        gate = build.op("Sin", build.op("AddV2", "input", build.weights()))
        terms.append(build.op("Mul", "input", gate))
    return build.op("AddN", *terms)


SHAPES: dict[str, Callable[[Builder, int], str]] = {
    "layers": layers,
    "deep": deep,
    "wide": wide,
}


def run_rwgraph(program: str, path: Path, output: Path) -> tuple[float, float]:
    """Seconds and peak megabytes. GNU time stands between, or the peak would be this script's."""
    output.unlink(missing_ok=True)
    command = ["time", "--format=%M", program, "opt", str(path), "-o", str(output)]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1000


def run_grappler(graph: grappler.GraphDef) -> tuple[float, int]:
    """Seconds, and the nodes left."""
    meta = grappler.placed(graph, grappler.unread_nodes(graph))
    start = time.perf_counter()
    result = grappler.optimize(meta)
    return time.perf_counter() - start, len(result.node)


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def measure(label: str, path: Path, folder: Path, arguments: argparse.Namespace) -> None:
    output = folder / "rewritten.pb"
    runs = [run_rwgraph(arguments.rwgraph, path, output) for _ in range(arguments.runs)]
    ours = statistics.median(seconds for seconds, _ in runs)
    graph = grappler.GraphDef.FromString(path.read_bytes())
    left = len(grappler.GraphDef.FromString(output.read_bytes()).node)
    cells = [label, len(graph.node), f"{ours * 1000:.0f}", f"{runs[0][1]:.0f}", left]
    if not arguments.alone:
        theirs, their_left = run_grappler(graph)
        cells += [f"{theirs * 1000:.0f}", their_left, f"{theirs / ours:.0f}"]
    print_row(cells)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("graphs", nargs="*", metavar="GRAPH", default=list(SHAPES))
    parser.add_argument("--rwgraph", default="rwgraph", help="the program to time")
    parser.add_argument("--nodes", default="100000", help="sizes, with commas (%(default)s)")
    parser.add_argument("--runs", type=int, default=5, help="of rwgraph (%(default)s)")
    parser.add_argument("--alone", action="store_true", help="leave Grappler out")
    arguments = parser.parse_args()
    heads = ["graph", "nodes", "ms", "peak MB", "nodes left"]
    heads += [] if arguments.alone else ["Grappler ms", "nodes left", "ratio"]
    print_row(heads)
    print_row(["---"] * len(heads))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for graph in arguments.graphs:
            if graph not in SHAPES:
                measure(graph, Path(graph), folder, arguments)
                continue
            for nodes in arguments.nodes.split(","):
                build = Builder()
                build.op("Identity", SHAPES[graph](build, int(nodes)))
                (folder / "built.pb").write_bytes(build.graph.SerializeToString())
                measure(graph, folder / "built.pb", folder, arguments)


if __name__ == "__main__":
    main()
