"""Rewrites ONNX and TensorFlow graphs by rules, and runs them on the CPU."""

from ._commands import show
from ._errors import (
    Error,
    InvalidError,
    OutOfMemoryError,
    RuleWarning,
    SystemCallError,
    UnsupportedError,
)
from ._finding import Match, Value, find
from ._rewriting import Explanation, Miss, explain, optimize
from ._rwgraph import version as __version__
from ._session import Port, Session
from ._testing import RuleResult, test

__all__ = [
    "Error",
    "Explanation",
    "InvalidError",
    "Match",
    "Miss",
    "OutOfMemoryError",
    "Port",
    "RuleResult",
    "RuleWarning",
    "Session",
    "SystemCallError",
    "UnsupportedError",
    "Value",
    "__version__",
    "explain",
    "find",
    "optimize",
    "show",
    "test",
]
