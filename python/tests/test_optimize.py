import os
from pathlib import Path

import numpy as np
import onnx
import pytest
import rwgraph
from graphs import SCALE_FIRST, assert_near, dense, dense_result, floats, ops, parse
from rwgraph import _models


def redundant():
    return parse(
        "g (float[n, 2] x) => (float[n, 2] y) {a = Identity(x) b = Relu(a) y = Identity(b)}"
    )


def test_each_form_of_a_model_gives_the_same():
    model = redundant()
    data = model.SerializeToString()
    Path("m.onnx").write_bytes(data)
    result = rwgraph.optimize(model)
    assert isinstance(result, onnx.ModelProto) and ops(result) == ["Relu"]
    assert model.SerializeToString() == data
    for form in (data, bytearray(data), memoryview(data), "m.onnx", Path("m.onnx")):
        assert onnx.load_from_string(rwgraph.optimize(form)) == result
        assert rwgraph.optimize(form, output="out.onnx") is None
        assert onnx.load("out.onnx") == result
    assert rwgraph.optimize(result) == result


def test_may_save_over_its_input():
    onnx.save(dense(width=100_000), "m.onnx")
    rwgraph.optimize("m.onnx", output="m.onnx")
    x = floats(1, 2, 3)
    assert_near(rwgraph.Session("m.onnx").run(None, {"x": x})[0], dense_result(x, width=100_000))


def test_keeps_metadata_and_training():
    model = dense()
    model.doc_string, model.producer_name, model.model_version = "About", "me", 7
    onnx.helper.set_model_props(model, {"labels": "cat,dog"})
    step = parse("step () => (float[3, 4] new_w) {new_w = Neg(w)}").graph
    model.training_info.append(onnx.helper.make_training_info(step, [("w", "new_w")], None, None))
    result = rwgraph.optimize(model, SCALE_FIRST)
    for field in ("doc_string", "model_version", "metadata_props", "training_info"):
        assert getattr(result, field) == getattr(model, field)
    assert model.graph.initializer[0] in result.graph.initializer


def test_takes_in_external_data():
    os.mkdir("model")
    onnx.save(dense(), "model/m.onnx", save_as_external_data=True, size_threshold=0)
    shell, x = onnx.load("model/m.onnx", load_external_data=False), floats(1, 2, 3)
    with pytest.raises(rwgraph.InvalidError, match="name the folder of its data"):
        rwgraph.optimize(shell)
    for result in rwgraph.optimize("model/m.onnx"), rwgraph.optimize(shell, data_folder="model"):
        assert_near(rwgraph.Session(result).run(None, {"x": x})[0], dense_result(x))


def test_a_message_past_the_limit_of_protobuf_goes_through_files(monkeypatch):
    monkeypatch.setattr(_models, "_MOST_BYTES", 1000)
    model, x = dense(width=1000), floats(1, 2, 3)
    result = rwgraph.optimize(model)
    assert model == dense(width=1000)
    assert_near(rwgraph.Session(result).run(None, {"x": x})[0], dense_result(x, width=1000))


def test_chooses_rules_and_counts_them():
    for options, count in [({}, 1), ({"disable": "scale_first"}, 0), ({"numerics": "exact"}, 0)]:
        fired = {}
        rwgraph.optimize(dense(), SCALE_FIRST, fired=fired, **options)
        assert fired.get("scale_first", 0) == count


def test_pins_shapes_and_picks_a_part():
    result = rwgraph.optimize(dense(), shapes={"x": [5, None]}, fetches="product")
    assert [value.name for value in result.graph.output] == ["product"]
    assert rwgraph.Session(result).get_inputs()[0].shape == [5, 3]


@pytest.mark.parametrize(
    "options", [{"target": "mars"}, {"numerics": "mars"}, {"only": "mars"}, {"fetches": "mars"}]
)
def test_names_a_wrong_option(options):
    with pytest.raises(rwgraph.InvalidError, match="mars"):
        rwgraph.optimize(dense(), **options)


def test_tensorflow_models_in_each_form(source):
    path = source / "examples/demo/spirals.pb"
    points = np.load(source / "examples/demo/points.npy")

    def result(model, **options):
        session = rwgraph.Session(model, **options)
        return session.run(None, {session.get_inputs()[0].name: points})[0]

    want = result(path, plain=True)
    rwgraph.optimize(path, output="text.pbtxt")
    rwgraph.optimize(path, output="saved")
    rwgraph.optimize("saved", output="again")
    text = Path("text.pbtxt").read_bytes()
    for model in (path, path.read_bytes(), rwgraph.optimize(path), text, "saved", "again"):
        assert_near(result(model), want)
    with pytest.raises(rwgraph.InvalidError, match="output="):
        rwgraph.optimize("saved")


def test_a_graphdef_message_gives_one_back(source):
    """Stands in for TensorFlow's class with one of that name, which keeps the fields unread."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="graph.proto", package="tensorflow")
    file.message_type.add(name="GraphDef")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    graph_def = message_factory.GetMessageClass(pool.FindMessageTypeByName("tensorflow.GraphDef"))
    data = (source / "examples/demo/spirals.pb").read_bytes()
    result = rwgraph.optimize(graph_def.FromString(data))
    assert isinstance(result, graph_def)
    assert result.SerializeToString() == rwgraph.optimize(data) != data
