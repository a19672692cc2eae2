"""ONNX's own suite for backends. A case gives the right result, or is listed in refused.txt."""

import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx.backend.test
import pytest
import rwgraph
from graphs import assert_near, dense, dense_result, floats, judge, parse
from rwgraph import backend

NODE_CASES = Path(onnx.backend.test.__file__).parent / "data/node"
REFUSED = set(re.findall(r"(?m)^\w+$", Path(__file__).with_name("refused.txt").read_text()))

# The suite holds one draw of NumPy's random numbers.
RANDOM = {"bernoulli_expanded", "bernoulli_double_expanded", "bernoulli_seed_expanded"}
# ONNX Runtime differs from the suite here, and we side with it. See docs/onnx.md.
DISPUTED = {f"resize_downsample_scales_{mode}_align_corners" for mode in ("linear", "cubic")}
# Where the true result is 0, the suite expects its own rounding error of 1.9e-7.
NOISY = {f"test_{name}": {"atol": 1e-6} for name in ("dft_inverse", "dft_inverse_opset19")}


class Unskipped(backend.Backend):
    @classmethod
    def is_compatible(cls, model, device="CPU", **kwargs):
        return True


# In a dict, so that pytest does not collect the class itself.
SUITE = {"cases": onnx.backend.test.BackendTest(Unskipped, test_kwargs=NOISY).tests}
CASES = {match[1] for name in vars(SUITE["cases"]) if (match := re.match("test_(.*)_cpu$", name))}


@pytest.mark.parametrize("name", sorted(CASES - RANDOM - DISPUTED))
def test_suite(name, monkeypatch, tmp_path):
    monkeypatch.setenv("ONNX_HOME", str(tmp_path))
    method = f"test_{name}_cpu"
    try:
        getattr(SUITE["cases"](method), method)()
    except rwgraph.UnsupportedError as refusal:
        if name in REFUSED:
            pytest.skip(str(refusal))
        raise
    if name in REFUSED:
        warnings.warn(f"{name} runs now: take it out of refused.txt", stacklevel=1)


def node_case(name):
    folder = NODE_CASES / f"test_{name}"
    model, files = onnx.load(folder / "model.onnx"), sorted(folder.glob("*_0/input_*.pb"))
    arrays = [onnx.numpy_helper.to_array(onnx.load_tensor(file)) for file in files]
    return model, {value.name: array for value, array in zip(model.graph.input, arrays)}


@pytest.mark.parametrize("name", sorted(DISPUTED))
def test_disputed_cases_agree_with_onnx_runtime(name):
    model, feeds = node_case(name)
    assert_near(backend.run_model(model, feeds)[0], judge(model).run(None, feeds)[0])


@pytest.mark.parametrize("name", sorted(RANDOM))
def test_random_cases_give_zeros_and_ones(name):
    model, feeds = node_case(name)
    (drawn,) = backend.run_model(model, feeds)
    assert drawn.shape == feeds["x"].shape and set(drawn) <= {0, 1}


def test_takes_a_list_a_dict_or_an_array():
    prepared, x = backend.prepare(dense(), threads=1), floats(1, 2, 3)
    for inputs in ([x], {"x": x}, x):
        assert_near(prepared.run(inputs)["y"], dense_result(x))
    with pytest.raises(rwgraph.InvalidError, match="has 1 inputs, but is fed 2"):
        prepared.run([x, x])


def test_runs_a_node():
    node = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    assert backend.run_node(node, [np.array([1, 5]), np.array(3)])[0].tolist() == [1, 3]


def test_says_what_it_cannot_run():
    assert backend.is_compatible(dense())
    assert not backend.is_compatible(dense(), "CUDA:0")
    assert not backend.is_compatible(parse("g (float[1] x) => (y) {y = Odd(x)}"))
