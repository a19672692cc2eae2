"""Users' rules, and the options that choose among rules."""

from __future__ import annotations

import functools
import os
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from ._errors import InvalidError, RuleWarning
from ._rwgraph import Context

PROGRAMS = Path(__file__).absolute().parent / "bin"

StrPath: TypeAlias = str | os.PathLike[str]
Rules: TypeAlias = StrPath | Iterable[StrPath]
Names: TypeAlias = str | Iterable[str]
Numerics: TypeAlias = Literal["exact", "rounding", "fast"]
Choices: TypeAlias = tuple[str | None, int, str | None, str | None, str | None]


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def listed_rules(rules: Rules) -> list[StrPath]:
    return [rules] if isinstance(rules, str | os.PathLike) else list(rules)


def pick(option: str, word: str, words: Sequence[str]) -> int:
    if word not in words:
        raise InvalidError(f"{option} is {' or '.join(map(repr, words))}, not {word!r}")
    return words.index(word)


def choices(
    target: str | None, numerics: Numerics, only: Names, enable: Names, disable: Names
) -> Choices:
    def joined(names: Names) -> str | None:
        return ",".join(listed(names)) or None

    level = 1 + pick("numerics", numerics, ("exact", "rounding", "fast"))
    return target, level, joined(only), joined(enable), joined(disable)


def _is_text(rule: StrPath) -> bool:
    if not isinstance(rule, str) or os.path.isfile(rule):
        return False
    return "\n" in rule or "->" in rule or not rule.endswith((".rw", ".c"))


def as_file(rule: StrPath, name: str, folder: str) -> str:
    if not _is_text(rule):
        return os.path.abspath(rule)
    Path(folder, name).write_text(str(rule), encoding="utf-8")
    return name


@functools.cache
def _stock_context() -> Context:
    return Context()


def open_context(rules: Rules, optimizes: bool = True) -> Context:
    given = listed_rules(rules)
    if not given:
        return _stock_context()
    context = Context()

    def add(paths: Iterable[StrPath], folder: str) -> str:
        encoded = tuple(map(os.fsencode, paths))
        return context.add_rules(encoded, bytes(PROGRAMS), os.fsencode(folder), optimizes)

    if any(map(_is_text, given)):
        # The cache would never hit if the folder's random name were part of a text's.
        with tempfile.TemporaryDirectory(prefix="rwgraph-") as folder:
            files = [as_file(rule, f"text{i}.rw", folder) for i, rule in enumerate(given, 1)]
            said = add(files, folder)
    else:
        said = add(given, "")
    if said:
        warnings.warn(said.rstrip(), RuleWarning, stacklevel=3)
    return context
