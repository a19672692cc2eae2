"""Testing rules from their own text."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._errors import InvalidError
from ._rules import Names, Rules, listed, open_context

if TYPE_CHECKING:
    from ._judges import Judge

# As in rw_verdict.
_VERDICTS = ("passes", "wrong", "fails_example", "untested")


@dataclass(frozen=True)
class RuleResult:
    """How one rule fared."""

    rule: str
    file: str
    verdict: str
    """One of "passes", "wrong", "fails_example" and "untested"."""
    line: int
    instances: int
    """The rewrites that were checked."""
    message: str
    counterexample: str | None
    """An `example` clause on which the rule is wrong."""
    unreached: str | None
    """The alternatives, ops, attributes and opsets with which it never fired."""
    judged: int
    """The rewrites that the judge ran too."""

    @property
    def passed(self) -> bool:
        return self.verdict == "passes"

    def __bool__(self) -> bool:
        return self.passed


class RuleResults(list[RuleResult]):
    """True only if all rules pass, unlike a list, which `assert` would take for a success."""

    def __bool__(self) -> bool:
        return all(self)


def test(
    rules: Rules,
    *,
    only: Names = (),
    seed: int = 0,
    instances: int = 0,
    judge: str | Judge | None = None,
) -> RuleResults:
    """Tests each rule on its examples and on generated graphs, as `rwgraph test` does.

    The list is true only if every rule passes, so `assert rwgraph.test("mine.rw")` gates a change.
    With `judge="onnxruntime"`, that also runs some of the ONNX graphs, before and after.
    """
    from concurrent.futures import ThreadPoolExecutor

    from ._judges import for_extension

    call = None if judge is None else for_extension(judge)
    if instances < 0:
        raise InvalidError("instances cannot be negative")
    context, wanted = open_context(rules, optimizes=False), set(listed(only))
    found = context.rules()
    if not found:
        raise InvalidError("there is no rule to test")
    if unknown := wanted.difference(*((name, stem) for name, stem, _ in found)):
        raise InvalidError(f"no rule or rule file is named `{min(unknown)}`")

    def test_one(index: int) -> RuleResult:
        name, _, file = found[index]
        outcome = context.test(index, seed, instances, call)
        return RuleResult(name, file, _VERDICTS[outcome[0]], *outcome[1:])

    chosen = [i for i, (name, stem, _) in enumerate(found) if not wanted or wanted & {name, stem}]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(test_one, chosen)
        return RuleResults(sorted(results, key=lambda result: (result.file, result.line)))


# Or pytest would collect it from a module that imports it.
test.__test__ = False  # type: ignore[attr-defined]
