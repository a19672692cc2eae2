"""Running a model, with the interface of ONNX Runtime's InferenceSession."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from . import _rwgraph
from ._errors import InvalidError, UnsupportedError
from ._models import Model, Shapes, open_graph
from ._rules import Names, Numerics, Rules, StrPath, choices, open_context, pick

if TYPE_CHECKING:
    from numpy.typing import NDArray

# For each of our dtypes, NumPy's name and ONNX Runtime's.
_DTYPES = {
    "f32": ("float32", "float"),
    "f64": ("float64", "double"),
    "f16": ("float16",) * 2,
    "bf16": ("bfloat16",) * 2,
    "bool": ("bool",) * 2,
    "c64": ("complex64",) * 2,
    "c128": ("complex128",) * 2,
    **{f"i{bits}": (f"int{bits}",) * 2 for bits in (8, 16, 32, 64)},
    **{f"u{bits}": (f"uint{bits}",) * 2 for bits in (8, 16, 32, 64)},
}
_UNFEEDABLE = {"string": "of strings", "foreign": "of a type that librwc only carries along"}


@dataclass(frozen=True)
class Port:
    """An input or an output, as ONNX Runtime's NodeArg."""

    name: str
    type: str
    """Such as "tensor(float)"."""
    shape: list[int | str | None] | None
    """A size that is not fixed is its name or None. An unknown rank is None too."""


class _Naming:
    """What a file calls its inputs or its outputs, and their sizes."""

    def __init__(self, graph: _rwgraph.Graph, of_inputs: bool) -> None:
        self.labels = dict(graph.input_labels() if of_inputs else graph.output_labels())
        self.keys: dict[str | None, list[str]] = {}
        for key, tensor, is_input in graph.signature_keys():
            if is_input == of_inputs:
                self.keys.setdefault(tensor, []).append(key)

    def port(self, name: str, dtype: str, shape: list[int | str | None] | None) -> Port:
        """A tensor that has several keys takes the next one each time."""
        labels, keys = self.labels.get(name, []), self.keys.get(name)
        if shape is not None and len(labels) == len(shape):
            shape = [label if size is None else size for size, label in zip(shape, labels)]
        element = _DTYPES[dtype][1] if dtype in _DTYPES else dtype
        return Port(keys.pop(0) if keys else name, f"tensor({element})", shape)


class Session(_rwgraph.Model):
    """A model that is ready to run. Any number of threads may call `run` at once.

    `threads` counts the caller's, and 0 means one for each processor. With `precision="bf16"`,
    products may round their factors where that is faster. `plain` runs the graph as it is, with no
    rewriting and no fast kernels. The other arguments are those of `optimize`.
    """

    def __init__(
        self,
        model: Model,
        threads: int = 0,
        precision: Literal["f32", "bf16"] = "f32",
        rules: Rules = (),
        *,
        numerics: Numerics = "rounding",
        plain: bool = False,
        only: Names = (),
        enable: Names = (),
        disable: Names = (),
        feeds: Names = (),
        fetches: Names = (),
        shapes: Shapes | None = None,
        signature: str | None = None,
        data_folder: StrPath | None = None,
    ) -> None:
        chosen = choices(None, numerics, only, enable, disable)
        rounding = pick("precision", precision, ("f32", "bf16"))
        graph = open_graph(
            open_context(rules),
            model,
            feeds=feeds,
            fetches=fetches,
            shapes=shapes,
            signature=signature,
            data_folder=data_folder,
        )
        input_naming, output_naming = _Naming(graph, True), _Naming(graph, False)
        super().__init__(graph, chosen, threads, rounding, plain)
        inputs, outputs = self._ports()
        self._inputs = [input_naming.port(name, *kind) for name, kind, _ in inputs]
        self._outputs = [output_naming.port(name, *kind) for name, kind, _ in outputs]
        self._dtypes = [dtype for _, (dtype, _), _ in inputs]
        for name, (dtype, _), optional in inputs:
            if dtype in _UNFEEDABLE and not optional:
                raise UnsupportedError(f"input `{name}` is {_UNFEEDABLE[dtype]}, and cannot be fed")

    def get_inputs(self) -> list[Port]:
        """Those of a SavedModel go by the keys of its signature."""
        return list(self._inputs)

    def get_outputs(self) -> list[Port]:
        """In the order of the results of `run(None, ...)`."""
        return list(self._outputs)

    def get_providers(self) -> list[str]:
        return ["CPUExecutionProvider"]

    def _refuse_name(self, side: str, name: str) -> NoReturn:
        ports, option = (self._inputs, "feeds") if side == "input" else (self._outputs, "fetches")
        known = ", ".join(f"`{port.name}`" for port in ports) or "none"
        raise InvalidError(
            f"the session has no {side} `{name}`; it has {known}. "
            f"Session(..., {option}=[...]) makes any tensor of the model one"
        )

    def _as_array(self, index: int, value: Any) -> NDArray[Any]:
        """A dense array. An array keeps its dtype, and Python's numbers take the input's."""
        import numpy as np

        name, dtype = self._inputs[index].name, self._dtypes[index]
        if isinstance(value, np.ma.MaskedArray) and value.mask.any():
            raise InvalidError(f"input `{name}` is fed an array with masked elements")
        is_plain = isinstance(value, list | tuple | int | float) and not hasattr(value, "dtype")
        try:
            array = _convert(value, dtype) if is_plain and dtype in _DTYPES else np.asarray(value)
        except (ValueError, OverflowError) as error:
            raise InvalidError(f"input `{name}`: {error}") from None
        if not any(array.dtype.name == known for known, _ in _DTYPES.values()):
            what = array.dtype.name if hasattr(value, "dtype") else type(value).__name__
            raise InvalidError(f"input `{name}` is fed {what}, but the graph wants {dtype}")
        # By name, since two C types share each of int64 and uint64.
        return np.require(array, array.dtype.name, ["C", "A"]).view(array.dtype.name)


def _convert(value: Any, dtype: str) -> NDArray[Any]:
    """Floats may round, but nothing else may change."""
    import numpy as np

    if dtype == "bf16":
        import ml_dtypes  # noqa: F401 (It teaches NumPy the name.)
    numbers, wanted = np.asarray(value), np.dtype(_DTYPES[dtype][0])
    if numbers.dtype.kind not in "biuf" + "c" * (wanted.kind == "c"):
        raise ValueError(f"it is fed {numbers.dtype.name}, but the graph wants {dtype}")
    if wanted.kind not in "biu":
        return numbers.astype(wanted)
    if numbers.dtype.kind == "f":
        # NumPy reads a mix of large integers and others as floats, which rounds them.
        numbers = np.asarray(value, object)
    converted = numbers.astype(wanted)
    if not np.array_equal(converted, numbers):
        raise ValueError(f"{dtype} cannot hold {numbers[converted != numbers].flat[0]}")
    return converted
