"""What the script and its child processes share."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

Arrays = list[np.ndarray[Any, Any]]

OURS = "rwc"
KERAS_NETWORKS = [
    "mlp_b1",
    "mlp_b256",
    "resnet50",
    "mobilenet_v2",
    "efficientnet_b0",
    "densenet121",
    "encoder",
    "wavenet",
    "lstm_32",
    "lstm_256",
    "lstm_2x320",
]


@dataclasses.dataclass
class PeerKind:
    format: str
    can_hold_to_avx2: bool


PEERS = {
    "tensorflow": PeerKind("pb", True),
    "tensorflow-onednn": PeerKind("pb", True),
    "tensorflow-xla": PeerKind("pb", True),
    "litert": PeerKind("tflite", False),
    "onnxruntime": PeerKind("onnx", False),
    "openvino": PeerKind("xml", True),
}


@dataclasses.dataclass
class Figures:
    median_ms: float
    cold_ms: float
    start_mb: float
    peak_mb: float
    error: float


@dataclasses.dataclass
class Job:
    """A model in each format, with inputs and the results of its own framework."""

    folder: str
    source: str
    inputs: list[str]
    outputs: list[str]
    files: dict[str, str] = dataclasses.field(default_factory=dict)
    refusals: dict[str, str] = dataclasses.field(default_factory=dict)
    label: str = ""

    @staticmethod
    def folder_for(cache: Path, model: Path, sizes: str) -> Path:
        status = model.stat()
        key = repr((str(model), status.st_size, status.st_mtime_ns, sizes))
        return cache / hashlib.sha256(key.encode()).hexdigest()[:16]

    @staticmethod
    def is_ready(folder: Path) -> bool:
        return (folder / "job.json").exists()

    @staticmethod
    def load(folder: Path) -> "Job":
        return Job(**json.loads((folder / "job.json").read_text()))

    def save(self) -> None:
        Path(self.folder, "job.json").write_text(json.dumps(dataclasses.asdict(self)))

    def warm_file_cache(self) -> None:
        for file in [Path(self.source), *Path(self.folder).iterdir()]:
            file.read_bytes()

    def input_files(self) -> list[Path]:
        return [Path(self.folder, f"input{i}.npy") for i in range(len(self.inputs))]

    def output_files(self) -> list[Path]:
        return [Path(self.folder, f"output{i}.npy") for i in range(len(self.outputs))]

    def error_of(self, results: Arrays) -> float:
        """The largest difference, as a share of the largest magnitude in the same output."""
        errors = []
        for result, file in zip(results, self.output_files(), strict=True):
            right = np.load(file).astype(np.float64)
            if result.shape != right.shape:
                return float("inf")
            # ONNX Runtime's Sigmoid is off by 1e-7 near zero, so a tiny output is no yardstick.
            errors.append(np.abs(result - right).max(initial=0) / np.abs(right).max(initial=1e-3))
        return float(np.max(errors))
