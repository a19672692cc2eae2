#!/usr/bin/env python3
"""Optimizes transformers for ONNX Runtime with `rwgraph opt --target=onnxruntime`, with ONNX
Runtime's own transformer optimizer and with onnxscript's. Prints how much attention each leaves
unfused, and how long ONNX Runtime takes on each result.

    bench/transformers_for_ort.py MODEL[@TYPE]...

A MODEL is an ONNX file, for which inputs are made up, or a folder with model.onnx and feeds.npz.
TYPE is the `model_type` for ONNX Runtime's optimizer, and is otherwise guessed from the inputs.
The models take turns, and a time is the median of its runs. The error is against the original with
ONNX Runtime's optimizations off. A peer whose result is wrong is not timed.

Exits with 1 if our result is wrong or does not run.
"""

import argparse
import dataclasses
import hashlib
import logging
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime.transformers import optimizer
from onnxscript import ir
from onnxscript.rewriter import ort_fusions

Array = np.ndarray[Any, Any]
Feeds = dict[str, Array]

TOOLS = ["original", "ours", "ONNX Runtime's", "onnxscript's"]
TOLERANCE = 1e-3
# A last digit can move a quantized value by a whole step, and the layers after it spread that.
QUANTIZED_TOLERANCE = 0.3
QUANTIZING_OPS = {"QuantizeLinear", "DynamicQuantizeLinear", "MatMulNBits"}
ROUNDS = 8


@dataclasses.dataclass
class Contender:
    unfused: int | None = None
    session: onnxruntime.InferenceSession | None = None
    error: float = math.nan
    seconds: list[float] = dataclasses.field(default_factory=list)

    def milliseconds(self) -> float:
        return 1e3 * statistics.median(self.seconds) if self.seconds else math.inf

    def time_cell(self) -> str:
        if self.seconds:
            return f"{self.milliseconds():.2f}"
        return "fails" if math.isnan(self.error) else "wrong"


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def ops_of(model: Path) -> list[str]:
    graph = onnx.load(model, load_external_data=False).graph
    return [node.op_type for each in graphs_in(graph) for node in each.node]


def made_up_input(port: Any, tokens: int, past: int) -> Array:
    """Goes by the names that Hugging Face's exporters use."""
    name = port.name
    length = tokens
    if name.startswith("past") and ".encoder." not in name:
        length = past
    elif name == "attention_mask":
        length = past + tokens
    elif name == "pixel_values":
        length = 224
    elif name == "input_values":
        length = 16000
    shape = [
        size if isinstance(size, int) else length if axis else 1
        for axis, size in enumerate(port.shape)
    ]
    if name == "pixel_values":
        shape[1] = 3
    random = np.random.default_rng(0)
    if port.type == "tensor(bool)":
        return np.full(shape, past > 0 or "mask" in name)
    if port.type == "tensor(float)":
        return random.normal(size=shape).astype(np.float32)
    if name == "position_ids":
        integers = np.broadcast_to(np.arange(past, past + shape[-1]), shape)
    elif name.endswith("input_ids"):
        integers = random.integers(5, 100, shape)
    else:
        integers = np.full(shape, int("mask" in name))
    return integers.astype(np.int32 if port.type == "tensor(int32)" else np.int64)


def guessed_type(feeds: Feeds) -> str:
    if any("encoder" in name or name in ("input_features", "decoder_input_ids") for name in feeds):
        return "bart"
    if any(name.startswith("past") for name in feeds):
        return "gpt2"
    if "pixel_values" in feeds:
        return "clip" if "input_ids" in feeds else "vit"
    return "bert"


def by_onnxruntime(model: Path, output: Path, model_type: str) -> None:
    fused = optimizer.optimize_model(str(model), model_type, opt_level=0)
    fused.save_model_to_file(str(output), use_external_data_format=True)


def by_onnxscript(model: Path, output: Path) -> None:
    fused, _ = ort_fusions.optimize_for_ort(ir.load(model))
    ir.save(fused, output, external_data=output.name + ".data")


def open_session(model: Path, threads: int, optimizes: bool = True) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # An idle session's threads would take time from the one whose turn it is.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def error_of(results: list[Array], expected: list[Array]) -> float:
    """The largest difference, as a share of the largest magnitude in the same output."""
    errors = [
        np.abs(np.subtract(a, b, dtype=np.float64)).max(initial=0) / np.abs(b).max(initial=1e-3)
        if a.shape == b.shape
        else math.inf
        for a, b in zip(results, expected, strict=True)
    ]
    return float(np.nan_to_num(np.max(errors), nan=math.inf, posinf=math.inf))


def take_turns(contenders: list[Contender], feeds: Feeds, seconds: float) -> None:
    for turn in range(ROUNDS):
        for contender in contenders[:: -1 if turn % 2 else 1]:
            if contender.session is None:
                continue
            end = time.perf_counter() + seconds / ROUNDS
            contender.session.run(None, feeds)
            while True:
                start = time.perf_counter()
                contender.session.run(None, feeds)
                contender.seconds.append(time.perf_counter() - start)
                if time.perf_counter() > end:
                    break


def peer_result(model: Path, cache: Path, key: str, optimize: Callable[[Path], None]) -> Path:
    """A peer takes up to minutes, so its result or its failure is kept."""
    identity = repr((str(model), model.stat().st_mtime_ns, key))
    folder = cache / hashlib.sha256(identity.encode()).hexdigest()[:16]
    output = folder / "model.onnx"
    if not (folder / "done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        for stale in folder.iterdir():
            stale.unlink()
        try:
            optimize(output)
        except Exception as failure:
            print(f"{key} fails on {model}: {failure!r:.200}", file=sys.stderr)
        (folder / "done").touch()
    return output


def compare(word: str, scratch: Path, options: argparse.Namespace) -> list[Contender]:
    name, _, model_type = word.partition("@")
    given = Path(name)
    model = (given / "model.onnx" if given.is_dir() else given).resolve()
    plain = open_session(model, options.threads, optimizes=False)
    if given.is_dir():
        feeds = dict(np.load(given / "feeds.npz"))
    else:
        has_past = any(port.name.startswith("past") for port in plain.get_inputs())
        past = options.past if has_past else 0
        feeds = {p.name: made_up_input(p, options.tokens, past) for p in plain.get_inputs()}
    outputs = [port.name for port in plain.get_outputs()]
    expected = plain.run(outputs, feeds)
    del plain
    tolerance = QUANTIZED_TOLERANCE if QUANTIZING_OPS & set(ops_of(model)) else TOLERANCE
    model_type = model_type or guessed_type(feeds)
    cache = options.cache or scratch
    ours = scratch / "ours.onnx"
    command = [options.rwgraph, "opt", model, "-o", ours, "--target=onnxruntime"]
    subprocess.run(command, check=False, stdout=subprocess.DEVNULL)
    files = [
        model,
        ours,
        peer_result(model, cache, model_type, lambda to: by_onnxruntime(model, to, model_type)),
        peer_result(model, cache, "onnxscript", lambda to: by_onnxscript(model, to)),
    ]
    contenders = [Contender() for _ in files]
    for tool, file, contender in zip(TOOLS, files, contenders, strict=True):
        if not file.exists():
            continue
        contender.unfused = ops_of(file).count("Softmax")
        try:
            session = open_session(file, options.threads)
            contender.error = error_of(session.run(outputs, feeds), expected)
        except Exception as failure:
            print(f"{name}: {tool} does not run: {failure!r:.200}", file=sys.stderr)
            continue
        # Without VNNI, ONNX Runtime's own integer kernels overflow on some models.
        if contender.error <= max(tolerance, 1.5 * contenders[0].error):
            contender.session = session
    take_turns(contenders, feeds, options.seconds)
    return contenders


def report(word: str, options: argparse.Namespace) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        contenders = compare(word, Path(scratch), options)
    original, ours, *peers = contenders
    best_other = min(each.milliseconds() for each in [original, *peers])
    cells = [
        Path(word.partition("@")[0].removesuffix("/model.onnx").removesuffix(".onnx")).name,
        *("fails" if each.unfused is None else str(each.unfused) for each in contenders),
        *(each.time_cell() for each in contenders),
        f"{ours.milliseconds() / best_other:.2f}",
        f"{ours.error:.0e}",
    ]
    print("|", " | ".join(cells), "|", flush=True)
    return bool(ours.seconds)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+", metavar="MODEL[@TYPE]")
    parser.add_argument("--rwgraph", default="rwgraph", help="the program to run")
    parser.add_argument("--threads", type=int, default=0, help="0 lets ONNX Runtime choose")
    parser.add_argument("--seconds", type=float, default=1.5, help="for each model and tool")
    parser.add_argument("--tokens", type=int, default=64, help="in made-up inputs")
    parser.add_argument("--past", type=int, default=0, help="tokens in a made-up cache")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the peers' results")
    options = parser.parse_args()
    logging.disable(logging.ERROR)
    onnxruntime.set_default_logger_severity(4)
    titles = [
        "model",
        *(f"softmaxes left, {tool}" for tool in TOOLS),
        *(f"ms, {tool}" for tool in TOOLS),
        "our time over the best other",
        "our error",
    ]
    print("|", " | ".join(titles), "|")
    print("|---" + "|--:" * (len(titles) - 1) + "|")
    return int(not all([report(word, options) for word in options.models]))


if __name__ == "__main__":
    sys.exit(main())
