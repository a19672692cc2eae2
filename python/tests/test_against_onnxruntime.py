"""ONNX Runtime judges our results, and our rewrites, on seeded graphs."""

import numpy as np
import onnx
import pytest
import rwgraph
from graphs import floats, judge, parse

# Each keeps the shape [batch, 8, 6, 6]. `{x}` is the last value and `{z}` any earlier one.
LAYERS = [
    "{y} = Conv<pads = [1, 1, 1, 1]>({x}, kernel, bias)",
    "{y} = Conv<pads = [1, 1, 1, 1], group = 8>({x}, depthwise)",
    "{y} = BatchNormalization({x}, bias, bias, bias, variance)",
    "{y} = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>({x})",
    "{y} = Relu({x})",
    "{y} = Tanh({x})",
    "{y} = Add({x}, {z})",
    "{y} = Mul({x}, row)",
    "{y}s = Sigmoid({x}) {y} = Mul({x}, {y}s)",
    "{y}m = MatMul({x}, matrix) {y} = Add({y}m, row)",
    "{y} = Softmax<axis = 1>({x})",
    "{y} = Transpose<perm = [0, 1, 3, 2]>({x})",
    "{y}g = GlobalAveragePool({z}) {y} = Sub({x}, {y}g)",
    "{y}s = Shape({x}) {y}f = Flatten({x}) {y} = Reshape({y}f, {y}s)",
]


def network(seed, depth=10):
    rng = np.random.default_rng(seed)
    body = " ".join(
        rng.choice(LAYERS).format(x=f"v{i}", z=f"v{rng.integers(i + 1)}", y=f"v{i + 1}")
        for i in range(depth)
    )
    kind = "float[batch, 8, 6, 6]"
    return parse(
        f"g ({kind} v0) => ({kind} v{depth}, {kind} v{depth // 2}) {{{body}}}",
        kernel=floats(seed, 8, 8, 3, 3) / 8,
        depthwise=floats(seed, 8, 1, 3, 3) / 3,
        matrix=floats(seed, 6, 6) / 2,
        row=floats(seed, 6),
        bias=floats(seed, 8),
        variance=floats(seed, 8) ** 2 + 1,
    )


def ports(session):
    return [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()]


@pytest.mark.parametrize("seed", range(20))
def test_agrees(seed):
    model = network(seed)
    rewritten = rwgraph.optimize(model)
    onnx.checker.check_model(rewritten, full_check=True)
    theirs = judge(model)
    for session in rwgraph.Session(model), rwgraph.Session(rewritten), judge(rewritten):
        assert ports(session) == ports(theirs)
        for batch in (1, 3):
            feeds = {"v0": floats(batch, batch, 8, 6, 6)}
            for got, want in zip(session.run(None, feeds), theirs.run(None, feeds), strict=True):
                np.testing.assert_allclose(got, want, atol=1e-4 * abs(want).max(), strict=True)
