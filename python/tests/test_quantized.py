"""ONNX Runtime judges the forms in which its tools store narrow weights."""

import numpy as np
import pytest
import rwgraph
from graphs import floats, judge
from onnx import TensorProto, helper, numpy_helper

INT4, UINT4 = TensorProto.INT4, TensorProto.UINT4


def random_bytes(name, *shape):
    rng = np.random.default_rng([len(name), *shape])
    return numpy_helper.from_array(rng.integers(0, 256, shape, np.uint8), name)


def nibbles(name, kind, *shape, raw=True):
    data = random_bytes(name, (int(np.prod(shape)) + 1) // 2).raw_data
    stored = {"raw_data": data} if raw else {"int32_data": list(data)}
    return TensorProto(name=name, data_type=kind, dims=shape, **stored)


def scales(*shape):
    return numpy_helper.from_array(floats(1, *shape), "s")


def model_of(nodes, constants, x):
    kind = helper.np_dtype_to_tensor_dtype(x.dtype)
    graph = helper.make_graph(
        nodes,
        "g",
        [helper.make_tensor_value_info("x", kind, ["batch", *x.shape[1:]])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        constants,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def expect_agreement(nodes, constants, x):
    model = model_of(nodes, constants, x)
    (want,) = judge(model).run(None, {"x": x})
    for each in model, rwgraph.optimize(model):
        (got,) = rwgraph.Session(each).run(None, {"x": x})
        np.testing.assert_allclose(got, want, atol=1e-5 * abs(want).max(), strict=True)


def dequantized(kind, shape, axis, block, has_zeros):
    sizes = [-(-size // block) if i == axis else size for i, size in enumerate(shape) if block]
    sizes = sizes or [shape[axis]]
    constants = [nibbles("w", kind, *shape, raw=has_zeros), scales(*sizes)]
    constants += [nibbles("zero", kind, *sizes)] * has_zeros
    names = [each.name for each in constants]
    return helper.make_node(
        "DequantizeLinear", names, ["d"], axis=axis, block_size=block
    ), constants


@pytest.mark.parametrize("kind", [INT4, UINT4])
@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("shape", "axis", "block"),
    [((64, 24), 0, 32), ((37, 6), 0, 16), ((37, 5), 0, 16), ((6, 40), 1, 16), ((8, 6), 1, 0)],
)
def test_four_bit_weights(kind, has_zeros, shape, axis, block):
    node, constants = dequantized(kind, shape, axis, block, has_zeros)
    product = helper.make_node("Gemm", ["x", "d"], ["y"], transB=axis)
    expect_agreement([node, product], constants, floats(0, 3, shape[axis]))
    lookup = helper.make_node("Gather", ["d", "x"], ["y"])
    expect_agreement([node, lookup], constants, np.array([[0, -1], [5, 2]]))


@pytest.mark.parametrize("has_zeros", [False, True])
@pytest.mark.parametrize(
    ("kind", "bits", "gathered", "axis"),
    [(INT4, 4, 0, 1), (UINT4, 4, 0, 0), (INT4, 4, 1, 0), (None, 4, 0, 1), (None, 8, 0, 1)],
)
def test_gather_block_quantized(has_zeros, kind, bits, gathered, axis):
    shape, sizes = (20, 48), (20, 3) if axis else (2, 48)
    if kind:
        data, zeros = nibbles("w", kind, *shape), nibbles("zero", kind, *sizes)
    else:
        data, zeros = random_bytes("w", 20, 6 * bits), random_bytes("zero", 20, -(-3 * bits // 8))
    node = helper.make_node(
        "GatherBlockQuantized",
        ["w", "x", "s"] + ["zero"] * has_zeros,
        ["y"],
        domain="com.microsoft",
        bits=bits,
        block_size=16,
        gather_axis=gathered,
        quantize_axis=axis,
    )
    constants = [data, scales(*sizes)] + [zeros] * has_zeros
    expect_agreement([node], constants, np.array([[0, -1], [17, 2]]))


def grouped(groups, zero):
    constants = [random_bytes("w", 6, 4, 8), scales(6, 4), random_bytes("zero", 6, 2)]
    node = helper.make_node(
        "MatMulNBits",
        ["x", "w", "s", zero, "groups"],
        ["y"],
        domain="com.microsoft",
        K=64,
        N=6,
        block_size=16,
    )
    return [node], [*constants, numpy_helper.from_array(groups, "groups")], floats(0, 3, 64)


def test_weights_in_groups():
    ordered = np.arange(64, dtype=np.int32) // 16
    shuffled = np.random.default_rng(0).permutation(ordered)
    expect_agreement(*grouped(ordered, ""))
    expect_agreement(*grouped(shuffled, ""))
    # Here ONNX Runtime does not take each weight's zero point from its group.
    with pytest.raises(rwgraph.Error, match="g_idx"):
        rwgraph.Session(model_of(*grouped(shuffled, "zero"))).run(None, {"x": floats(0, 3, 64)})


def test_a_quantized_convolution_takes_no_scales_in_blocks():
    constants = [random_bytes("w", 2, 1, 1), random_bytes("zero"), scales(2, 1, 1)]
    constants.append(numpy_helper.from_array(np.float32(1), "one"))
    operands = ["x", "one", "zero", "w", "s", "zero", "one", "zero"]
    nodes = [
        helper.make_node("QLinearConv", operands, ["q"]),
        helper.make_node("DequantizeLinear", ["q", "one"], ["y"]),
    ]
    x = np.zeros((1, 1, 3), np.uint8)
    with pytest.raises(rwgraph.Error, match="a scalar or a vector"):
        rwgraph.Session(model_of(nodes, constants, x)).run(None, {"x": x})


def test_four_bit_data_must_fill_its_shape():
    node, constants = dequantized(INT4, (32, 4), 0, 16, True)
    constants[0].raw_data = constants[0].raw_data[:-1]
    nodes = [node, helper.make_node("MatMul", ["x", "d"], ["y"])]
    with pytest.raises(rwgraph.Error, match="takes 64 bytes, not 63"):
        rwgraph.Session(model_of(nodes, constants, floats(0, 1, 32)))
