import gc
import os
import sys
import threading
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import rwgraph
from graphs import assert_near, dense, dense_result, floats, identity, parse

DTYPES = [*"?bBhHiIlLqQefdFD", ml_dtypes.bfloat16]


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class ArrayLike:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


LAYOUTS = {
    "dense": lambda a: a,
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
    "misaligned": misaligned,
    "subclass": np.ma.array,
    "buffer": memoryview,
    "array-like": ArrayLike,
    "list": np.ndarray.tolist,
    "list of arrays": list,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_takes_any_layout(layout):
    x = floats(1, 5, 3)
    (y,) = rwgraph.Session(dense()).run(None, {"x": LAYOUTS[layout](x)})
    assert_near(y, dense_result(x))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_keeps_dtype_and_shape(dtype, shape):
    x = np.abs(floats(2, *shape) * 50).astype(dtype)
    (y,) = rwgraph.Session(identity(x.dtype.name)).run(None, {"x": x})
    assert type(y) is np.ndarray
    np.testing.assert_array_equal(y, np.asarray(x), strict=True)


def test_takes_a_broadcast_array():
    x = np.broadcast_to(floats(1, 3), (4, 3))
    assert_near(rwgraph.Session(dense()).run(None, {"x": x})[0], dense_result(x))


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("f", 2), ("f", 0.1), ("B", [0, 255]), ("l", [2.0]), ("?", True), ("L", [2**64 - 1, 1])],
)
def test_numbers_take_the_dtype_of_the_input(dtype, value):
    (y,) = rwgraph.Session(identity(dtype)).run(None, {"x": value})
    np.testing.assert_array_equal(y, np.array(value, dtype), strict=True)


@pytest.mark.parametrize(
    ("dtype", "value", "message"),
    [
        ("l", [1.5], "i64 cannot hold 1.5"),
        ("B", [1, 256], "u8 cannot hold 256"),
        ("B", -1, "u8 cannot hold -1"),
        ("f", [[1], [2, 3]], "inhomogeneous"),
        ("f", ["1"], "the graph wants f32"),
        ("f", None, "is fed NoneType"),
        ("f", np.zeros(2), r"is fed f64\[2\], but the graph wants f32"),
        ("f", np.array(["a"]), "is fed str"),
        ("f", np.zeros((1,) * 13, "f"), "too many axes"),
        ("f", np.ma.array(np.zeros(2, "f"), mask=[0, 1]), "masked"),
    ],
)
def test_refuses_what_would_change(dtype, value, message):
    with pytest.raises(rwgraph.InvalidError, match=message):
        rwgraph.Session(identity(dtype)).run(None, {"x": value})


def two_outputs():
    return parse("g (float[n] x) => (float[n] minus, float[n] size) {minus = Neg(x) size = Abs(x)}")


def test_picks_outputs():
    session, feeds = rwgraph.Session(two_outputs()), {"x": [1, -2]}
    for names, want in [
        (None, [[-1, 2], [1, 2]]),
        ([], [[-1, 2], [1, 2]]),
        (("size", "minus", "size"), [[1, 2], [-1, 2], [1, 2]]),
    ]:
        got = session.run(output_names=names, input_feed=types.MappingProxyType(feeds))
        assert [y.tolist() for y in got] == want


@pytest.mark.parametrize(
    ("names", "feeds", "kind", "message"),
    [
        (None, {}, rwgraph.InvalidError, "input `x` .* is not fed"),
        (None, {"z": [1]}, rwgraph.InvalidError, "no input `z`; it has `x`"),
        (["z"], {"x": [1]}, rwgraph.InvalidError, "no output `z`; it has `minus`, `size`"),
        (None, {"x": [[1]]}, rwgraph.InvalidError, r"is fed f32\[1,1\]"),
        ("size", {"x": [1]}, TypeError, "is a list"),
        (None, {0: [1]}, TypeError, "must be str"),
        (None, None, TypeError, "NoneType"),
    ],
)
def test_a_bad_call_leaves_the_session_sound(names, feeds, kind, message):
    session = rwgraph.Session(two_outputs())
    with pytest.raises(kind, match=message):
        session.run(names, feeds)
    assert session.run(["size"], {"x": [-3]})[0].tolist() == [3]


def test_describes_its_ports():
    session = rwgraph.Session(dense())
    assert session.get_inputs() == [rwgraph.Port("x", "tensor(float)", ["batch", 3])]
    assert session.get_outputs() == [rwgraph.Port("y", "tensor(float)", ["batch", 4])]
    assert rwgraph.Session(identity("l")).get_inputs() == [rwgraph.Port("x", "tensor(int64)", None)]


def test_feeds_and_fetches_inner_values():
    session = rwgraph.Session(dense(), feeds="product", fetches=["active"])
    assert session.run(None, {"product": [[-1, 2, -3, 4]]})[0].tolist() == [[0, 2, 0, 4]]


def test_an_initializer_that_is_an_input_can_be_fed():
    model = parse(
        "g (float[2] x, float[2] b) => (float[2] y) {y = Add(x, b)}", b=np.ones(2, np.float32)
    )
    assert rwgraph.Session(model).run(None, {"x": [1, 2]})[0].tolist() == [2, 3]
    feeds = {"x": [1, 2], "b": [5, 5]}
    with pytest.raises(rwgraph.InvalidError, match="feeds="):
        rwgraph.Session(model).run(None, feeds)
    assert rwgraph.Session(model, feeds="b").run(None, feeds)[0].tolist() == [6, 7]


@pytest.mark.parametrize("rows", [2, 100_000])
def test_results_are_the_callers(rows):
    session, inputs = rwgraph.Session(dense()), [floats(seed, rows, 3) for seed in range(3)]
    results = [session.run(None, {"x": x})[0] for x in inputs]
    results[0] += 1
    del session
    gc.collect()
    assert_near(results[0], dense_result(inputs[0]) + 1)
    for x, y in zip(inputs[1:], results[1:]):
        assert_near(y, dense_result(x))


def test_a_result_shares_nothing_with_an_input_or_a_weight():
    model = parse("g (float[n] x) => (float[n] y, float[2] w) {y = Identity(x)}", w=floats(0, 2))
    session, x = rwgraph.Session(model), floats(1, 100_000)
    for result in session.run(None, {"x": x}):
        result[:] = 0
    assert_near(x, floats(1, 100_000))
    assert_near(session.run(["w"], {"x": x})[0], floats(0, 2))


def test_a_result_that_is_fed_back_can_still_be_overwritten():
    session = rwgraph.Session(identity("f"))
    (first,) = session.run(None, {"x": floats(1, 100_000)})
    (second,) = session.run(None, {"x": first})
    first[:] = 0
    assert_near(second, floats(1, 100_000))


def test_holds_no_references():
    session, x = rwgraph.Session(dense()), floats(1, 2, 3)
    before = sys.getrefcount(x)
    result = weakref.ref(session.run(None, {"x": x})[0])
    with pytest.raises(rwgraph.InvalidError):
        session.run(None, {"x": x, "z": x})
    assert sys.getrefcount(x) == before and result() is None


def test_threads_share_a_session():
    session = rwgraph.Session(dense(width=64))

    def work(seed):
        for rows in range(1, 40):
            x = floats(seed, rows, 3)
            assert_near(session.run(None, {"x": x})[0], dense_result(x, width=64))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(12)))


def test_a_run_releases_the_gil():
    """With so long a switch interval, the other thread gets a turn only if a run gives it one."""
    session, x = rwgraph.Session(dense(), threads=1), floats(0, 1000, 3)
    go, turns = threading.Lock(), []
    go.acquire()
    other = threading.Thread(target=lambda: go.acquire() and turns.append(1))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.release()
        released = any(session.run(None, {"x": x}) and turns for _ in range(100_000))
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert released


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_run():
    session, x = rwgraph.Session(dense(width=512), threads=2), floats(0, 2000, 3)
    (y,) = session.run(None, {"x": x})
    if not (child := os.fork()):
        same = False
        try:
            same = np.allclose(session.run(None, {"x": x})[0], y)
            del session
        finally:
            os._exit(not same)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize(
    ("model", "options", "kind", "message"),
    [
        ("absent.onnx", {}, OSError, "absent.onnx: .*No such file"),
        (b"", {}, rwgraph.InvalidError, "no bytes"),
        (dense().SerializeToString()[:-9], {}, rwgraph.InvalidError, None),
        (3, {}, TypeError, "a model is a path"),
        (dense().graph, {}, TypeError, "not GraphProto"),
        (dense(), {"precision": "f8"}, ValueError, "precision is 'f32' or 'bf16'"),
        (dense(), {"threads": -1}, rwgraph.InvalidError, "threads"),
        (parse("g (float[1] x) => (y) {y = Odd(x)}"), {}, rwgraph.UnsupportedError, "Odd"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_why_it_cannot_start(model, options, kind, message):
    with pytest.raises(kind, match=message):
        rwgraph.Session(model, **options)


def test_a_cache_that_is_fed_back_grows_in_place():
    session = rwgraph.Session(
        parse("""g (float[1, 4, n, 64] past, float[1, 4, 1, 64] new) => (present) {
            present = Concat<axis = 2>(past, new)
        }""")
    )

    def extend(past, seed):
        return session.run(None, {"past": past, "new": floats(seed, 1, 4, 1, 64)})[0]

    steps = [floats(0, 1, 4, 100, 64)]
    for seed in range(1, 20):
        steps.append(extend(steps[-1], seed))
    branch = extend(steps[10], 99)
    want = np.concatenate([steps[0], *(floats(seed, 1, 4, 1, 64) for seed in range(1, 20))], 2)
    for step in steps:
        assert_near(step, want[:, :, : step.shape[2]])
    assert_near(branch, np.concatenate([steps[10], floats(99, 1, 4, 1, 64)], 2))
    shared = [pair for pair in zip(steps, steps[1:]) if np.shares_memory(*pair)]
    assert len(shared) > 12 and not any(step.flags.writeable for pair in shared for step in pair)


def test_a_saved_model_goes_by_its_keys(source):
    session = rwgraph.Session(source / "tests/formats/saved_models/keras")
    (image,), (scores,) = session.get_inputs(), session.get_outputs()
    assert (image.name, image.shape, scores.name) == ("keras_tensor", [None, 8, 8, 3], "output_0")
    x = floats(0, 2, 8, 8, 3)
    (by_tensor,) = session.run(None, {"serving_default_keras_tensor": x})
    assert_near(session.run([scores.name], {image.name: x})[0], by_tensor)
    with pytest.raises(rwgraph.InvalidError, match="fed twice"):
        session.run(None, {image.name: x, "serving_default_keras_tensor": x})


def test_a_token_after_a_long_past_copies_none_of_it():
    session = rwgraph.Session(
        parse("""g (float[1, 2, n, 8] past, float[1, 2, 1, 8] new) => (present) {
            present = Concat<axis = 2>(past, new)
        }""")
    )
    start, new = floats(0, 1, 2, 2048, 8), floats(1, 1, 2, 1, 8)
    first = past = session.run(None, {"past": start, "new": new})[0]
    for _ in range(40):
        past = session.run(None, {"past": past, "new": new})[0]
        assert past.ctypes.data == first.ctypes.data
    assert_near(past, np.concatenate([start] + [new] * 41, 2))


@pytest.mark.parametrize("steps", [1, 2, 3, 8])
@pytest.mark.parametrize("next_b", ["Identity(a)", "Neg(a)", "Identity(total)", "Transpose(a)"])
def test_a_scan_hands_its_state_on(steps, next_b):
    model = parse(f"""g (float[3, 3] a0, float[3, 3] b0, float[3, n, 3] xs) => (a1, b1, rows) {{
        a1, b1, rows = Scan<num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            body = turn (float[3, 3] a, float[3, 3] b, float[3, 3] x) => (total, other, row) {{
                scaled = Mul(b, x)
                total = Add(a, scaled)
                other = {next_b}
                row = Sub(total, b)
            }}>(a0, b0, xs)
    }}""")
    feeds = {"a0": floats(0, 3, 3), "b0": floats(1, 3, 3), "xs": floats(2, 3, steps, 3)}
    wanted = rwgraph.Session(model, plain=True).run(None, feeds)
    for got, want in zip(rwgraph.Session(model).run(None, feeds), wanted, strict=True):
        assert_near(got, want)
