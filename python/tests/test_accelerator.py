from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import rwgraph
from graphs import ops

NPU = (Path(__file__).parents[2] / "examples/accelerator/npu.rw").read_text()
WITHOUT_ERF = NPU.replace("| onnx.Erf", "")
X = np.random.default_rng(0).normal(size=(2, 4, 6)).astype(np.float32)


def model_of(body, opset=20):
    header = f'<ir_version: 7, opset_import: ["": {opset}]> g (float[2, 4, 6] x) => (float[] y)'
    model = onnx.parser.parse_model(f"{header} {{ {body} }}")
    model.graph.output[0].type.tensor_type.ClearField("shape")
    rng = np.random.default_rng(1)
    for name, shape in ("w", (6, 6)), ("g", (6,)), ("c", (4,)):
        if any(name in node.input for node in model.graph.node):
            data = rng.uniform(0.5, 1, shape).astype(np.float32)
            model.graph.initializer.append(onnx.numpy_helper.from_array(data, name))
    return model


def assert_same_results(model, rewritten):
    want, got = (
        onnxruntime.InferenceSession(each.SerializeToString()).run(None, {"x": X})[0]
        for each in (model, rewritten)
    )
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "body",
    [
        "y = LayerNormalization(x, g, g)",
        "y = InstanceNormalization(x, c, c)",
        "y = BatchNormalization(x, c, c, c, c)",
        "y = Softmax <axis = 1> (x)",
        "y = Gelu(x)",
        'y = Gelu <approximate = "tanh"> (x)',
        "y = Sigmoid(x)",
        "y = HardSwish(x)",
        "y = LeakyRelu(x)",
        "y = ReduceL2(x)",
        "y = GlobalAveragePool(x)",
        "f = Flatten <axis = 2> (x) y = Gemm <transB = 1, alpha = 0.5> (f, w, g)",
        "a, b = Split <axis = 2, num_outputs = 2> (x) y = Sub(a, b)",
    ],
)
def test_meanings_lower_to_what_the_target_runs(body):
    model = model_of(body)
    result = rwgraph.optimize(model, NPU, target="npu")
    assert all(f"onnx.{op}" in NPU for op in ops(result))
    assert_same_results(model, result)
    assert rwgraph.optimize(result, NPU, target="npu") == result


def test_what_cannot_be_lowered_is_listed():
    model = model_of("a = Gelu(x) b = Gelu(a) y = Sin(b)")
    with pytest.raises(rwgraph.UnsupportedError) as refusal:
        rwgraph.optimize(model, WITHOUT_ERF, target="npu")
    assert "2 Gelu: lowering it needs Erf" in str(refusal.value)
    assert "1 Sin: no rule or meaning lowers it" in str(refusal.value)


def test_a_partition_has_the_fewest_regions_and_no_cycle():
    model = model_of(
        "s = Sin(x) a = MatMul(s, w) e = Erf(a) t = Tanh(x) b = Sub(e, a) y = Mul(b, t)"
    )
    options = {"target": "npu", "enable": ["partition"]}
    result = rwgraph.optimize(model, WITHOUT_ERF, **options)
    assert ops(result) == ["Sin", "Region0", "Erf", "Region1"]
    assert [function.domain for function in result.functions] == ["npu", "npu"]
    assert_same_results(model, result)
    assert rwgraph.optimize(result, WITHOUT_ERF, **options) == result
    np.testing.assert_allclose(
        rwgraph.Session(result).run(None, {"x": X})[0],
        rwgraph.Session(model).run(None, {"x": X})[0],
        rtol=1e-4,
    )


SWISH = """
op acme.Swish(x) { beta: float = 1.0 } = Mul(x, Sigmoid(Mul(x, beta)))
rule swish_of_acme on onnx: Mul(x, Sigmoid(Mul(x, const c))) -> acme.Swish(x) { beta = uniform(c) }
"""


@pytest.mark.parametrize("betas, count", [((2, 2), 1), ((2, 3), 2)])
def test_an_op_is_saved_with_its_meaning(betas, count):
    model = model_of(
        " ".join(
            f"k{i} = Constant <value_float = {beta}.0> () p{i} = Mul({x}, k{i}) "
            f"s{i} = Sigmoid(p{i}) {y} = Mul({x}, s{i})"
            for i, (beta, x, y) in enumerate(zip(betas, ["x", "a"], ["a", "y"]))
        )
    )
    result = rwgraph.optimize(model, SWISH, enable=["define_ops"])
    assert ops(result) == ["Swish", "Swish"]
    assert len(result.functions) == count
    assert_same_results(model, result)
    assert rwgraph.optimize(result, SWISH, enable=["define_ops"]) == result
