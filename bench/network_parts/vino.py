"""OpenVINO, without the usage statistics that importing it would send."""

import sys

# Its import then fails, and OpenVINO falls back on a stub.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

from openvino import Core, Tensor, convert_model, save_model  # noqa: E402

__all__ = ["Core", "Tensor", "convert_model", "save_model"]
