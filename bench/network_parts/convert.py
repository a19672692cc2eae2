"""Gives a model inputs, right results and a file for each peer: convert.py MODEL SIZES FOLDER."""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .job import Arrays, Job

Port = tuple[str, Any, list[int | None]]


def invent_input(port: Port, unknown_sizes: list[int]) -> Any:
    name, dtype, sizes = port
    fillers = itertools.chain(unknown_sizes, itertools.repeat(1))
    shape = [size or next(fillers) for size in sizes]
    random = np.random.default_rng(0)
    if "mask" in name:
        return np.ones(shape, dtype)
    if np.issubdtype(dtype, np.floating):
        return np.asarray(random.standard_normal(shape), dtype)
    return np.asarray(random.integers(2, size=shape), dtype)  # Valid in any table of two rows.


def read_onnx(job: Job, unknown_sizes: list[int]) -> tuple[Arrays, Arrays]:
    import onnx
    import onnxruntime

    session = onnxruntime.InferenceSession(job.source)
    inputs = []
    for port in session.get_inputs():
        kind = onnx.TensorProto.DataType.Value(port.type[len("tensor(") : -1].upper())
        sizes = [size if isinstance(size, int) else None for size in port.shape]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(kind)
        inputs.append(invent_input((port.name, dtype, sizes), unknown_sizes))
        job.inputs.append(port.name)
    job.outputs = [port.name for port in session.get_outputs()]
    return inputs, session.run(job.outputs, dict(zip(job.inputs, inputs)))


def graph_def(job: Job) -> Any:
    import tensorflow.compat.v1 as tf

    return tf.GraphDef.FromString(Path(job.source).read_bytes())


def read_tensorflow(job: Job, unknown_sizes: list[int]) -> tuple[Arrays, Arrays]:
    import tensorflow.compat.v1 as tf

    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.import_graph_def(graph_def(job), name="")
        nodes = [node for node in graph.get_operations() if node.outputs]
        feeds = {}
        for tensor in (node.outputs[0] for node in nodes if node.type == "Placeholder"):
            port = (tensor.name, tensor.dtype.as_numpy_dtype, tensor.shape.as_list())
            feeds[tensor] = invent_input(port, unknown_sizes)
            job.inputs.append(tensor.op.name)
        read = {tensor.op for node in graph.get_operations() for tensor in node.inputs}
        read |= {before for node in graph.get_operations() for before in node.control_inputs}
        job.outputs = [node.name for node in nodes if node.inputs and node not in read]
        return list(feeds.values()), session.run([f"{name}:0" for name in job.outputs], feeds)


def to_tflite(job: Job, shapes: dict[str, list[int]], path: Path) -> None:
    import tensorflow.compat.v1 as tf

    converter = tf.lite.TFLiteConverter.from_frozen_graph(
        job.source, job.inputs, job.outputs, shapes
    )
    path.write_bytes(converter.convert())


def without_erfc(graph: Any) -> Any:
    """Keras's GELU has an Erfc, which ONNX lacks: it becomes 1 - Erf."""
    import tensorflow.compat.v1 as tf

    for node in [node for node in graph.node if node.op == "Erfc"]:
        dtype = node.attr["T"]
        one = graph.node.add(name=f"{node.name}/one", op="Const", attr={"dtype": dtype})
        one.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(1, dtype.type))
        erf = graph.node.add(name=f"{node.name}/Erf", op="Erf", input=node.input, attr={"T": dtype})
        node.op = "Sub"
        node.input[:] = [one.name, erf.name]
    return graph


def to_onnx(job: Job, shapes: dict[str, list[int]], path: Path) -> None:
    import tf2onnx

    tf2onnx.convert.from_graph_def(
        without_erfc(graph_def(job)),
        input_names=[f"{name}:0" for name in job.inputs],
        output_names=[f"{name}:0" for name in job.outputs],
        shape_override={f"{name}:0": shape for name, shape in shapes.items()},
        opset=17,
        output_path=str(path),
    )


def to_openvino(job: Job, shapes: dict[str, list[int]], path: Path) -> None:
    from .vino import convert_model, save_model

    suffix = ":0" if job.source.endswith(".pb") else ""
    model = convert_model(
        job.source,
        input=[(name + suffix, shape) for name, shape in shapes.items()],
        output=[name + suffix for name in job.outputs],
    )
    save_model(model, str(path), compress_to_fp16=False)


def main(source: str, sizes: str, folder: str) -> None:
    Path(folder).mkdir(exist_ok=True)
    is_onnx = source.endswith(".onnx")
    job = Job(folder, source, [], [], {"onnx" if is_onnx else "pb": source})
    read = read_onnx if is_onnx else read_tensorflow
    inputs, outputs = read(job, [int(size) for size in sizes.split(",") if size])
    for file, value in zip(job.input_files() + job.output_files(), inputs + outputs, strict=True):
        np.save(file, value)
    shapes = {name: list(value.shape) for name, value in zip(job.inputs, inputs, strict=True)}
    converters: dict[str, Callable[[Job, dict[str, list[int]], Path], None]] = {"xml": to_openvino}
    if not is_onnx:
        converters |= {"tflite": to_tflite, "onnx": to_onnx}
    for kind, convert in converters.items():
        path = Path(folder, f"model.{kind}")
        try:
            convert(job, shapes, path)
            job.files[kind] = str(path)
        except ImportError:
            raise
        except Exception as refusal:  # noqa: BLE001 - each converter has errors of its own
            job.refusals[kind] = repr(refusal)[:200]
    job.save()


if __name__ == "__main__":
    main(*sys.argv[1:])
