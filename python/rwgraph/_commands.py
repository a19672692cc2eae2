"""The programs that the package carries."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

from ._errors import InvalidError, UnsupportedError
from ._models import BY_PATH, GRAPHDEF, ONNX, TEXT_GRAPHDEF, Model, source_of
from ._rules import PROGRAMS
from ._rwgraph import Graph

_EXIT_UNSUPPORTED = 3
_EXTENSIONS = {ONNX: ".onnx", GRAPHDEF: ".pb", TEXT_GRAPHDEF: ".pbtxt"}


def run_on(model: Model, command: str, options: list[str], *operands: str) -> tuple[str, str]:
    """What a subcommand of rwgraph prints, as its result and as warnings."""
    with source_of(model) as (source, form), tempfile.TemporaryDirectory() as folder:
        if form == BY_PATH:
            path = Path(os.fsdecode(source))
        else:
            path = Path(folder, "model" + _EXTENSIONS[form or Graph.format_of(source)])
            path.write_bytes(source)
        done = subprocess.run(
            [PROGRAMS / "rwgraph", command, *options, "--", path, *operands],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        kind = UnsupportedError if done.returncode == _EXIT_UNSUPPORTED else InvalidError
        raise kind(done.stderr.replace("rwgraph: error: ", "").replace(f"{folder}/", "").strip())
    return done.stdout, done.stderr


def show(model: Model, *, signature: str | None = None, dot: bool = False) -> str:
    """What `rwgraph show` prints: inputs, outputs, ops and costs, or a drawing for Graphviz."""
    return run_on(model, "show", ["--dot"] * dot + [f"--signature={signature}"] * bool(signature))[
        0
    ]


def _become(program: str) -> NoReturn:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PROGRAMS / program, [program, *sys.argv[1:]])


def rwc() -> NoReturn:
    _become("rwc")


def rwgraph() -> NoReturn:
    _become("rwgraph")
