#!/usr/bin/env python3
"""Times ONNX models as applications call them, from Python, beside ONNX Runtime and OpenVINO.

A FOLDER holds model.onnx, and one call's inputs in feeds.npz; bench/export_models.py makes them.
A model that takes a past generates tokens, one that takes only text gets a new length each time,
and any other repeats its call. Each turn is a new process, whose first call is not timed.
"""

import argparse
import math
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Arrays = dict[str, Any]
Call = Callable[[Arrays], Arrays]
PAST, PRESENT = "past_key_values", "present"


class Turn(NamedTuple):
    ms: float
    megabytes: float
    last_result: Any


def call_of(session: Any) -> Call:
    names = [port.name for port in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds)))


def open_rwc(path: str, threads: int) -> Call:
    import rwgraph

    return call_of(rwgraph.Session(path, threads=threads))


def open_onnxruntime(path: str, threads: int) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    return call_of(onnxruntime.InferenceSession(path, options))


def open_openvino(path: str, threads: int) -> Call:
    from network_parts.vino import Core

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda feeds: {
        port.any_name: value for port, value in request.infer(feeds, share_inputs=True).items()
    }


RUNTIMES = {"rwc": open_rwc, "ONNX Runtime": open_onnxruntime, "OpenVINO": open_openvino}


def use_of(feeds: Arrays, arguments: argparse.Namespace) -> str:
    if arguments.one_shape:
        return "one shape"
    if any(name.startswith(PAST) for name in feeds):
        return "generating"
    return "new lengths" if "input_ids" in feeds else "one shape"


def generating(feeds: Arrays, results: Arrays, _: int) -> Arrays:
    """The token does not depend on the logits, so that all runtimes do the same work."""
    length = feeds["attention_mask"].shape[1]
    batch = len(feeds["input_ids"])
    later = {name: results[name.replace(PAST, PRESENT)] for name in feeds if name.startswith(PAST)}
    later["input_ids"] = np.full((batch, 1), 1000 + length)
    later["attention_mask"] = np.ones((batch, length + 1), np.int64)
    if "position_ids" in feeds:
        later["position_ids"] = np.full((batch, 1), length)
    return later


def new_lengths(feeds: Arrays, _: Arrays, index: int) -> Arrays:
    """From 8 to 134 tokens, in a scattered order."""
    length = 8 + index * 37 % 127
    return {name: np.resize(value[0], (1, length)) for name, value in feeds.items()}


NEXT_FEEDS: dict[str, Callable[[Arrays, Arrays, int], Arrays]] = {
    "generating": generating,
    "new lengths": new_lengths,
    "one shape": lambda feeds, _, __: feeds,
}


def peak_megabytes() -> float:
    """getrusage would count the parent's too."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def take_turn(runtime: str, folder: Path, arguments: argparse.Namespace) -> Turn:
    feeds = dict(np.load(folder / "feeds.npz"))
    next_feeds = NEXT_FEEDS[use_of(feeds, arguments)]
    call = RUNTIMES[runtime](str(folder / "model.onnx"), arguments.threads)
    results, seconds = call(feeds), 0.0
    for index in range(arguments.calls):
        feeds = next_feeds(feeds, results, index)
        start = time.perf_counter()
        results = call(feeds)
        seconds += time.perf_counter() - start
    return Turn(seconds / arguments.calls * 1000, peak_megabytes(), next(iter(results.values())))


def best_turns(folder: Path, arguments: argparse.Namespace) -> dict[str, Turn]:
    def rounds() -> Iterator[tuple[str, Turn]]:
        for runtime in list(RUNTIMES) * arguments.rounds:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                yield runtime, pool.submit(take_turn, runtime, folder, arguments).result()

    return dict(sorted(rounds(), key=lambda each: -each[1].ms))


def distance(ours: Any, theirs: Any) -> float:
    return math.sqrt(np.mean(np.square(ours - theirs)) / np.mean(np.square(theirs)))


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", metavar="FOLDER", type=Path)
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=2, help="the best counts (%(default)s)")
    parser.add_argument("--calls", type=int, default=48, help="in a turn (%(default)s)")
    parser.add_argument("--one-shape", action="store_true", help="let every model repeat its call")
    arguments = parser.parse_args()
    heads = ["Model", "Use", *(f"{name}, ms" for name in RUNTIMES), "Lead"]
    heads += ["rwc, MB", "Least of the peers, MB", "Off by"]
    print_row(*heads)
    print_row(*["---"] * len(heads))
    leads = []
    for folder in arguments.folders:
        turns = best_turns(folder, arguments)
        ours, *peers = (turns[name] for name in RUNTIMES)
        leads.append(min(peer.ms for peer in peers) / ours.ms)
        print_row(
            folder.name,
            use_of(np.load(folder / "feeds.npz"), arguments),
            *(f"{turn.ms:.3g}" for turn in (ours, *peers)),
            f"{leads[-1]:.2f}",
            f"{ours.megabytes:.0f}",
            f"{min(peer.megabytes for peer in peers):.0f}",
            f"{min(distance(ours.last_result, peer.last_result) for peer in peers):.0e}",
        )
    print(f"\nLead: {statistics.geometric_mean(leads):.2f} in the mean, {min(leads):.2f} at least.")


if __name__ == "__main__":
    main()
