"""Rewriting a model, and asking why a rule did not."""

from __future__ import annotations

import os
from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict, Unpack, overload

from ._errors import InvalidError
from ._models import Bytes, Message, Model, Shapes, SomeMessage, open_graph, to_message
from ._rules import Names, Numerics, Rules, StrPath, choices, open_context

if TYPE_CHECKING:

    class _Options(TypedDict, total=False):
        only: Names
        enable: Names
        disable: Names
        feeds: Names
        fetches: Names
        shapes: Shapes | None
        signature: str | None
        data_folder: StrPath | None
        fired: MutableMapping[str, int] | None


@overload
def optimize(
    model: Model,
    rules: Rules = (),
    target: str | None = None,
    numerics: Numerics = "rounding",
    *,
    output: StrPath,
    **options: Unpack[_Options],
) -> None: ...
@overload
def optimize(
    model: StrPath | Bytes,
    rules: Rules = (),
    target: str | None = None,
    numerics: Numerics = "rounding",
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> bytes: ...
@overload
def optimize(
    model: SomeMessage,
    rules: Rules = (),
    target: str | None = None,
    numerics: Numerics = "rounding",
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> SomeMessage: ...
def optimize(
    model: Model,
    rules: Rules = (),
    target: str | None = None,
    numerics: Numerics = "rounding",
    *,
    output: StrPath | None = None,
    only: Names = (),
    enable: Names = (),
    disable: Names = (),
    feeds: Names = (),
    fetches: Names = (),
    shapes: Shapes | None = None,
    signature: str | None = None,
    data_folder: StrPath | None = None,
    fired: MutableMapping[str, int] | None = None,
) -> Message | bytes | None:
    """Rewrites a model with your rules and the stock ones, as `rwgraph opt` does.

    A message gives a new message back, and a path or bytes give bytes. With `output`, the result is
    saved there instead. `fired` gets the number of times that each rule and pass fired.
    """
    if output is None and isinstance(model, str | os.PathLike) and os.path.isdir(model):
        raise InvalidError("bytes cannot hold a SavedModel; name a folder for it with output=")
    chosen = choices(target, numerics, only, enable, disable)
    graph = open_graph(
        open_context(rules),
        model,
        feeds=feeds,
        fetches=fetches,
        shapes=shapes,
        signature=signature,
        data_folder=data_folder,
        keeps_all=output is None or not _is_graphdef(output),
        maps_weights=True,
    )
    firings = graph.rewrite(chosen)
    if fired is not None:
        fired.update(dict(firings))
    if output is not None:
        graph.save(os.fsencode(output))
        return None
    if isinstance(model, str | os.PathLike | bytes | bytearray | memoryview):
        return graph.to_bytes()
    return to_message(graph, model)


def _is_graphdef(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith((".pb", ".pbtxt")) and not os.path.isdir(path)


@dataclass(frozen=True)
class Miss:
    """A node at which a rule came near to firing, and the test that failed there."""

    node: str
    op: str
    file: str
    line: int
    reason: str
    values: str | None
    """Of the variables in that test."""

    def __str__(self) -> str:
        where = f", where {self.values}" if self.values else ""
        return f"{self.file}:{self.line}: at `{self.node}` ({self.op}): {self.reason}{where}"


@dataclass(frozen=True)
class Explanation:
    """What a rule did in one rewrite."""

    file: str
    line: int
    disabled: str | None
    """Why the options leave the rule out."""
    fired: int
    misses: list[Miss]
    """The nearest first."""


def explain(
    model: Model,
    rule: str,
    rules: Rules = (),
    target: str | None = None,
    numerics: Numerics = "rounding",
    *,
    at: str | None = None,
    only: Names = (),
    enable: Names = (),
    disable: Names = (),
    feeds: Names = (),
    fetches: Names = (),
    shapes: Shapes | None = None,
    signature: str | None = None,
    data_folder: StrPath | None = None,
) -> Explanation:
    """Says why the named rule did not fire, everywhere or `at` one node."""
    chosen = choices(target, numerics, only, enable, disable)
    graph = open_graph(
        open_context(rules),
        model,
        feeds=feeds,
        fetches=fetches,
        shapes=shapes,
        signature=signature,
        data_folder=data_folder,
        maps_weights=True,
    )
    file, line, disabled, fired, misses = graph.explain(chosen, rule, at)
    if at is not None and not (fired or misses or disabled):
        raise InvalidError(f"the graph has no node `{at}` that a rule could start at")
    return Explanation(file, line, disabled, fired, [Miss(*miss) for miss in misses])
