"""Other runtimes as judges of rule tests."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InvalidError

Judge = Callable[[bytes, list[NDArray[Any]]], Sequence[Any]]

# As in rw_status.
_INVALID, _UNSUPPORTED = 1, 2
_LACKS = (
    "NOT_IMPLEMENTED",
    "not a registered function/op",
    "No Op registered",
    "support for domain",
)


def _onnxruntime() -> Judge:
    import onnxruntime

    # It must run each side as it is written.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4

    def run(model: bytes, inputs: list[NDArray[Any]]) -> Sequence[Any]:
        try:
            session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
            names = [port.name for port in session.get_inputs()]
            return session.run(None, dict(zip(names, inputs, strict=True)))
        except Exception as error:  # Its exceptions share no other base.
            lacks = any(words in str(error) for words in _LACKS)
            raise (NotImplementedError if lacks else InvalidError)(str(error)) from error

    return run


def for_extension(
    judge: str | Judge,
) -> Callable[..., list[NDArray[Any]] | tuple[int, str]]:
    """The judge, as src/judge.c calls it."""
    if judge != "onnxruntime" and not callable(judge):
        raise InvalidError('the judge must be "onnxruntime" or a function')
    run = judge if callable(judge) else _onnxruntime()

    def call(model: bytes, arguments: list[Any]) -> list[NDArray[Any]] | tuple[int, str]:
        if any(dtype == "bf16" for (dtype, _), _ in arguments):
            return _UNSUPPORTED, "NumPy has no bfloat16"
        inputs = [
            np.frombuffer(data, _numpy_dtype(dtype)).reshape(sizes)
            for (dtype, sizes), data in arguments
        ]
        try:
            return [np.array(result, order="C") for result in run(model, inputs)]
        except NotImplementedError as error:
            return _UNSUPPORTED, str(error)
        except InvalidError as error:
            return _INVALID, str(error)

    return call


def _numpy_dtype(name: str) -> str:
    return name if name == "bool" else f"{name[0]}{int(name[1:]) // 8}"
