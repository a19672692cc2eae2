"""Searching a model for a pattern."""

from __future__ import annotations

import json
import os
import tempfile
import warnings
from dataclasses import dataclass
from typing import Any

from ._commands import run_on
from ._errors import InvalidError, RuleWarning
from ._models import Model, Shapes
from ._rules import Rules, as_file, listed_rules


@dataclass(frozen=True)
class Value:
    """An output of a node."""

    node: str
    op: str
    name: str
    """By which it can be fetched."""
    dtype: str | None
    shape: list[int | None] | None


@dataclass(frozen=True)
class Match:
    """One place where a pattern matches. `match["x"]` is what its variable x bound."""

    node: str
    op: str
    graph: str | None
    """The function or subgraph, or None for the main graph."""
    roots: list[Value]
    nodes: list[str]
    """All that the pattern's ops matched, innermost first."""
    variables: dict[str, Any]

    def __getitem__(self, variable: str) -> Any:
        return self.variables[variable]


def _term(data: Any) -> Any:
    if isinstance(data, list):
        return [_term(item) for item in data]
    return Value(**data) if isinstance(data, dict) else data


def _match(line: str) -> Match:
    fields = json.loads(line)
    variables = {name: _term(term) for name, term in fields["variables"].items()}
    return Match(**fields | {"roots": _term(fields["roots"]), "variables": variables})


def find(
    model: Model,
    pattern: str,
    rules: Rules = (),
    *,
    shapes: Shapes | None = None,
    signature: str | None = None,
) -> list[Match]:
    """Lists the matches of `PATTERN [if GUARD]` in the model as it is, as `rwgraph find` does.

    The pattern can use what `rules` declare.
    """
    if "\0" in pattern:
        raise InvalidError("a pattern cannot hold a NUL")
    options = ["--json"] + [f"--signature={signature}"] * bool(signature)
    for name, sizes in (shapes or {}).items():
        options.append(f"--shape={name}=" + ",".join("?" if n is None else str(n) for n in sizes))
    with tempfile.TemporaryDirectory(prefix="rwgraph-") as folder:
        for i, rule in enumerate(listed_rules(rules), 1):
            options.append("--rules=" + os.path.join(folder, as_file(rule, f"text{i}.rw", folder)))
        lines, said = run_on(model, "find", options, pattern)
    if said:
        warnings.warn(said.rstrip(), RuleWarning, stacklevel=2)
    return [_match(line) for line in lines.splitlines()]
