"""One peer on one model: peers.py NAME FOLDER THREADS PRECISION.

It prints the figures of its first run, then answers each line of seconds with a median. Each
function imports its runtime and returns a loader, so that the import counts as neither cold start
nor memory.
"""

import functools
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from .job import PEERS, Arrays, Job

Run = Callable[[], Arrays]
Loader = Callable[[str, Job, Arrays], Run]


def tensorflow(threads: int, onednn: bool = False, xla: bool = False) -> Loader:
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = str(int(onednn))
    if xla:
        os.environ["TF_XLA_FLAGS"] = "--tf_xla_auto_jit=2 --tf_xla_cpu_global_jit"
    import tensorflow.compat.v1 as tf
    from tensorflow.core.protobuf.config_pb2 import CallableOptions

    def load(path: str, job: Job, inputs: Arrays) -> Run:
        with tf.Graph().as_default():
            tf.import_graph_def(tf.GraphDef.FromString(Path(path).read_bytes()), name="")
            session = tf.Session(
                config=tf.ConfigProto(
                    intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1
                )
            )
        # Of the ways to call a session, this one spends the least time in Python.
        call = session._make_callable_from_options(
            CallableOptions(
                feed=[f"{name}:0" for name in job.inputs],
                fetch=[f"{name}:0" for name in job.outputs],
            )
        )
        return functools.partial(call, *inputs)

    return load


def litert(threads: int) -> Loader:
    from ai_edge_litert.interpreter import Interpreter

    def load(path: str, _job: Job, inputs: Arrays) -> Run:
        interpreter = Interpreter(model_path=path, num_threads=threads)
        interpreter.allocate_tensors()
        feeds = list(zip([port["index"] for port in interpreter.get_input_details()], inputs))
        fetches = [port["index"] for port in interpreter.get_output_details()]

        def run() -> Arrays:
            for index, value in feeds:
                interpreter.set_tensor(index, value)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in fetches]

        return run

    return load


def onnxruntime(threads: int) -> Loader:
    from onnxruntime import InferenceSession, SessionOptions

    def load(path: str, _job: Job, inputs: Arrays) -> Run:
        options = SessionOptions()
        options.intra_op_num_threads = threads
        session = InferenceSession(path, options, providers=["CPUExecutionProvider"])
        feeds = dict(zip([port.name for port in session.get_inputs()], inputs))
        return functools.partial(session.run, [port.name for port in session.get_outputs()], feeds)

    return load


def openvino(threads: int, precision: str = "f32") -> Loader:
    from .vino import Core, Tensor

    settings = {
        "INFERENCE_PRECISION_HINT": precision,
        "INFERENCE_NUM_THREADS": threads,
        "PERFORMANCE_HINT": "LATENCY",
    }

    def load(path: str, job: Job, inputs: Arrays) -> Run:
        request = Core().compile_model(path, "CPU", settings).create_infer_request()
        for index, value in enumerate(inputs):
            request.set_input_tensor(index, Tensor(value))

        def run() -> Arrays:
            return list(request.infer(share_outputs=True).to_tuple()[: len(job.outputs)])

        return run

    return load


RUNTIMES: dict[str, Callable[[int], Loader]] = {
    "tensorflow": tensorflow,
    "tensorflow-onednn": functools.partial(tensorflow, onednn=True),
    "tensorflow-xla": functools.partial(tensorflow, xla=True),
    "litert": litert,
    "onnxruntime": onnxruntime,
    "openvino": openvino,
}


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def median_ms(run: Run, seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def main(name: str, folder: str, threads: str, precision: str) -> None:
    # The runtimes print too, so the answers get the pipe to themselves.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    runtimes = RUNTIMES | {"openvino": functools.partial(openvino, precision=precision)}
    job, load = Job.load(Path(folder)), runtimes[name](int(threads))
    resident, start = megabytes("VmRSS"), time.perf_counter()
    run = load(job.files[PEERS[name].format], job, [np.load(file) for file in job.input_files()])
    results = run()
    cold_ms = 1e3 * (time.perf_counter() - start)
    print(cold_ms, resident, megabytes("VmHWM"), job.error_of(results), file=answers)
    for line in sys.stdin:
        median_ms(run, float(line) / 10)
        print(median_ms(run, float(line)), file=answers)


if __name__ == "__main__":
    main(*sys.argv[1:])
