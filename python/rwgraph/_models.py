"""The forms that a model comes in: a path, bytes or a protobuf message."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from ._errors import InvalidError
from ._rules import Names, StrPath, listed
from ._rwgraph import Context, Graph


class Message(Protocol):
    """An onnx.ModelProto, or TensorFlow's GraphDef."""

    def SerializeToString(self) -> bytes: ...


SomeMessage = TypeVar("SomeMessage", bound=Message)
Bytes: TypeAlias = bytes | bytearray | memoryview
Model: TypeAlias = StrPath | Bytes | Message
Shapes: TypeAlias = Mapping[str, Sequence[int | None]]

# As in rw_graph_format, but for the first.
BY_PATH, ANY_FORMAT, ONNX, GRAPHDEF, TEXT_GRAPHDEF = range(-1, 4)
_MOST_BYTES = 2**31 - 1


def _format_of(message: object) -> int:
    name = getattr(getattr(message, "DESCRIPTOR", None), "full_name", "")
    if name not in ("onnx.ModelProto", "tensorflow.GraphDef"):
        raise TypeError(
            "a model is a path, bytes, an onnx.ModelProto or a GraphDef, "
            f"not {type(message).__name__}"
        )
    return ONNX if name == "onnx.ModelProto" else GRAPHDEF


def _serialize(message: Message) -> bytes | None:
    """None past protobuf's 2 GB, which its versions report in three ways."""
    from google.protobuf.message import EncodeError

    try:
        data = message.SerializeToString()
    except (EncodeError, ValueError):
        return None
    return data if len(data) <= _MOST_BYTES else None


@contextlib.contextmanager
def source_of(model: Model) -> Iterator[tuple[bytes, int]]:
    """The model's path or bytes, and its format."""
    if isinstance(model, str | os.PathLike):
        if b"\0" in os.fsencode(model):
            raise InvalidError("a model's path cannot hold a NUL")
        yield os.fsencode(model), BY_PATH
    elif isinstance(model, bytes | bytearray | memoryview):
        yield bytes(model), ANY_FORMAT
    else:
        form = _format_of(model)
        if (data := _serialize(model)) is not None:
            yield data, form
            return
        if form != ONNX:
            raise InvalidError("the GraphDef is past the 2 GB that a protobuf can hold")
        with tempfile.TemporaryDirectory(prefix="rwgraph-") as folder:
            yield os.fsencode(_save_split(model, folder)), BY_PATH


def _save_split(model: Any, folder: str) -> str:
    import onnx

    # Saving takes the weights out of the message.
    copy = type(model)()
    copy.CopyFrom(model)
    path = os.path.join(folder, "model.onnx")
    onnx.save_model(copy, path, save_as_external_data=True, convert_attribute=True)
    return path


def open_graph(
    context: Context,
    model: Model,
    *,
    feeds: Names,
    fetches: Names,
    shapes: Shapes | None,
    signature: str | None,
    data_folder: StrPath | None,
    keeps_all: bool = False,
    maps_weights: bool = False,
) -> Graph:
    """`keeps_all` also loads what running would not need, unless a part is asked for."""
    fed, fetched, folder = listed(feeds), listed(fetches), os.fsencode(data_folder or "")
    whole = keeps_all and not (fed or fetched or signature)
    with source_of(model) as (source, form):
        graph = Graph(context, source, form, signature, folder, whole, maps_weights)

    def pin_shapes(of_feeds: bool) -> None:
        for name, sizes in (shapes or {}).items():
            if (name in fed) == of_feeds:
                graph.pin_shape(name, tuple(-1 if size is None else size for size in sizes))

    pin_shapes(of_feeds=False)
    for name in fed:
        graph.feed(name)
    if fetched:
        graph.clear_fetches()
    for name in fetched:
        graph.fetch(name)
    graph.cut_at_feeds()
    pin_shapes(of_feeds=True)
    return graph


def to_message(graph: Graph, like: SomeMessage) -> SomeMessage:
    try:
        return cast(Any, type(like)).FromString(graph.to_bytes())
    except InvalidError:
        if _format_of(like) != ONNX:
            raise
    # Only external data gets past 2 GB. Any other cause shows again here.
    import onnx

    with tempfile.TemporaryDirectory(prefix="rwgraph-") as folder:
        path = os.path.join(folder, "model.onnx")
        graph.save(os.fsencode(path))
        return cast(SomeMessage, onnx.load(path))
