"""rwgraph as an `onnx.backend`. It needs the package onnx."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ._errors import InvalidError, UnsupportedError
from ._models import Model
from ._session import Session


class PreparedModel(base.BackendRep):
    def __init__(self, session: Session) -> None:
        self.session = session
        self._names = [port.name for port in session.get_inputs()]
        self._results = base.namedtupledict("Outputs", [p.name for p in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dict, a list in the order of the model's inputs, or a lone array."""
        return self._results(*self.session.run(None, _by_name(self._names, inputs)))


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) != len(names):
        raise InvalidError(f"the model has {len(names)} inputs, but is fed {len(values)}")
    return dict(zip(names, values))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: Model, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except UnsupportedError:
            return False
        return True

    @classmethod
    def prepare(cls, model: Model, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        """Further arguments are those of Session."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"rwgraph runs on the CPU, not on {device}")
        # ONNX's test runner passes its tolerances along.
        options = {key: value for key, value in kwargs.items() if key not in ("rtol", "atol")}
        return PreparedModel(Session(model, **options))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Runs the node at `opset_version`, or else at the opset that last changed its op."""
        helper = onnx.helper
        feeds = _by_name([name for name in node.input if name], inputs)
        arrays = {name: np.asarray(value) for name, value in feeds.items()}
        operands = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for name, a in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = kwargs.pop("opset_version", None) or _latest_version(node)
        model = helper.make_model(
            helper.make_graph([node], "node", operands, results),
            opset_imports=[helper.make_opsetid(node.domain, opset)],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


def _latest_version(node: onnx.NodeProto) -> int:
    if not onnx.defs.has(node.op_type, node.domain):
        return 1
    return onnx.defs.get_schema(node.op_type, domain=node.domain).since_version


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
