#!/usr/bin/env python3
"""Times one call from Python on a small network, beside ONNX Runtime: python_call.py [THREADS...]

The networks are mlp_b1, and a lone Relu, which leaves only the cost of the call itself. The two
runtimes take turns, and each figure is the median of its turns.
"""

import statistics
import sys
import timeit
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import rwgraph

TURNS, CALLS = 21, 2000


def model_of(width: int, body: str, weights: dict[str, Any]) -> bytes:
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> g (float[n, {width}] x0) => (float[n, m] y) '
        f"{{{body}}}"
    )
    for name, value in weights.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value, name))
    return model.SerializeToString()


def mlp(widths: list[int]) -> bytes:
    rng, weights, body = np.random.default_rng(0), {}, ""
    for i, (rows, columns) in enumerate(pairwise(widths)):
        weights[f"w{i}"] = rng.standard_normal((rows, columns), np.float32) / rows**0.5
        weights[f"b{i}"] = rng.standard_normal(columns, np.float32)
        body += f"p{i} = MatMul(x{i}, w{i}) "
        is_last = i == len(widths) - 2
        body += (
            f"y = Add(p{i}, b{i})" if is_last else f"s{i} = Add(p{i}, b{i}) x{i + 1} = Relu(s{i}) "
        )
    return model_of(widths[0], body, weights)


def compare(name: str, model: bytes, threads: int) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    sessions: list[Any] = [
        rwgraph.Session(model, threads),
        onnxruntime.InferenceSession(model, options),
    ]
    width = sessions[1].get_inputs()[0].shape[1]
    feeds = {"x0": np.random.default_rng(1).standard_normal((1, width), np.float32)}
    results = [session.run(None, feeds)[0] for session in sessions]
    np.testing.assert_allclose(results[0], results[1], atol=1e-4)
    timers = [
        timeit.Timer("run(None, feeds)", globals={"run": session.run, "feeds": feeds})
        for session in sessions
    ]
    turns = [[timer.timeit(CALLS) for timer in timers] for _ in range(TURNS)]
    ours, theirs = (1e6 * statistics.median(times) / CALLS for times in zip(*turns))
    print(f"| {name} | {threads} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.2f} |")


if __name__ == "__main__":
    print("| Network | Threads | rwgraph, µs | ONNX Runtime, µs | Share |\n|---|--:|--:|--:|--:|")
    for count in map(int, sys.argv[1:] or ["1", "2"]):
        compare("mlp_b1", mlp([256, 256, 128, 64, 10]), count)
        compare("a lone Relu", model_of(4, "y = Relu(x0)", {}), count)
