"""Small models for the tests."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import numpy_helper

SCALE_FIRST = """
rule scale_first:
  Mul(Relu(x), const c) if is_float(c) and min_element(c) > 0
  -> Relu(Mul(x, c))
"""


def parse(text, opset=18, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]> {text}')
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in weights.items()
    )
    return model


def floats(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def dense(scale=0.5, width=4):
    """relu(x @ w) * scale"""
    return parse(
        f"""dense (float[batch, 3] x) => (float[batch, {width}] y) {{
            product = MatMul(x, w)
            active = Relu(product)
            y = Mul(active, scale)
        }}""",
        w=floats(0, 3, width),
        scale=np.array(scale, np.float32),
    )


def dense_result(x, scale=0.5, width=4):
    return np.maximum(x @ floats(0, 3, width), 0) * np.float32(scale)


def identity(dtype):
    """Of any rank."""
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (onnx.helper.make_tensor_value_info(name, kind, None) for name in "xy")
    graph = onnx.helper.make_graph([onnx.helper.make_node("Identity", ["x"], ["y"])], "g", [x], [y])
    return onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 18)])


def ops(model):
    return [node.op_type for node in model.graph.node]


def assert_near(got, want):
    assert got.dtype == want.dtype and got.shape == want.shape
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


def judge(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)
