#!/usr/bin/env python3
"""Exports the models of the main table in docs/performance.md, for bench/deployed.py.

Each becomes FOLDER/NAME/model.onnx, with one call's inputs in feeds.npz. Those that exist are kept.
It needs torch, timm, transformers, optimum-onnx and onnxruntime, and downloads the weights of all
but the image networks and OPT, which get random ones.
"""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

Feeds = dict[str, Any]
RANDOM = np.random.default_rng(0)


def feeds_of(folder: Path) -> Feeds:
    return dict(np.load(folder / "feeds.npz"))


def with_lifelike_vectors(network: Any) -> Any:
    """Biases start at zero and scales at one, and optimizers would drop those."""
    for vector in network.parameters():
        if vector.ndim == 1:
            vector.data += vector.data.clone().uniform_(-0.1, 0.1)
    return network


def image_network(architecture: str, folder: Path) -> Feeds:
    import timm
    import torch

    torch.manual_seed(0)
    network = with_lifelike_vectors(timm.create_model(architecture))
    with torch.no_grad():
        # Some branches start at zero, and unfitted batch norms let a signal fade or explode.
        for layer in network.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.weight.uniform_(0.3, 0.6)
                layer.bias.uniform_(0, 0.5)
                layer.momentum = 1
        network(torch.randn(4, 3, 224, 224))
        image = torch.randn(1, 3, 224, 224)
        path = str(folder / "model.onnx")
        torch.onnx.export(network.eval(), (image,), path, input_names=["image"], dynamo=False)
    return {"image": image.numpy()}


def first_call(path: Path, tokens: int) -> Feeds:
    """A batch of one text, with an empty past if the model takes one."""
    feeds: Feeds = {}
    for port in onnxruntime.InferenceSession(str(path)).get_inputs():
        if port.name.startswith("past_key_values"):
            feeds[port.name] = np.zeros((1, port.shape[1], 0, port.shape[3]), np.float32)
        else:
            feeds[port.name] = {
                "input_ids": RANDOM.integers(1000, 10000, tokens),
                "attention_mask": np.ones(tokens, np.int64),
                "token_type_ids": np.zeros(tokens, np.int64),
                "position_ids": np.arange(tokens),
            }[port.name][None]
    return feeds


def transformer(source: str, task: str, folder: Path) -> Feeds:
    from optimum.exporters.onnx import main_export

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        main_export(source, scratch, task=task, do_validation=False)
        shutil.move(Path(scratch, "model.onnx"), folder)
    return first_call(folder / "model.onnx", 64)


def random_opt(folder: Path) -> Feeds:
    import torch
    from transformers import OPTConfig, OPTForCausalLM

    torch.manual_seed(0)
    with tempfile.TemporaryDirectory(dir=folder) as weights:
        with_lifelike_vectors(OPTForCausalLM(OPTConfig())).save_pretrained(weights)
        return transformer(weights, "text-generation-with-past", folder)


def static_int8(source: str, folder: Path) -> Feeds:
    original = export(source, folder.parent)
    feeds = feeds_of(original)
    samples = iter([feeds])

    class Calibration(quantization.CalibrationDataReader):
        def get_next(self) -> Feeds | None:
            return next(samples, None)

    quantization.quantize_static(
        original / "model.onnx", folder / "model.onnx", Calibration(), per_channel=True
    )
    return feeds


def dynamic_int8(source: str, folder: Path) -> Feeds:
    original = export(source, folder.parent)
    quantization.quantize_dynamic(original / "model.onnx", folder / "model.onnx")
    return feeds_of(original)


def four_bits(source: str, folder: Path) -> Feeds:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    original = export(source, folder.parent)
    quantizer = MatMulNBitsQuantizer(
        onnx.load(original / "model.onnx"), block_size=32, is_symmetric=True, accuracy_level=4
    )
    quantizer.process()
    onnx.save(quantizer.model.model, folder / "model.onnx")
    return feeds_of(original)


MODELS: dict[str, Callable[[Path], Feeds]] = {
    "dla34": partial(image_network, "dla34"),
    "res2net50": partial(image_network, "res2net50_26w_4s"),
    "mnasnet": partial(image_network, "semnasnet_100"),
    "pit_xs": partial(image_network, "pit_xs_224"),
    "distilbert": partial(transformer, "distilbert/distilbert-base-uncased", "feature-extraction"),
    "distilgpt2": partial(transformer, "distilbert/distilgpt2", "text-generation-with-past"),
    "opt_125m": random_opt,
    "dla34_int8": partial(static_int8, "dla34"),
    "mnasnet_int8": partial(static_int8, "mnasnet"),
    "distilbert_int8": partial(dynamic_int8, "distilbert"),
    "opt_125m_int8": partial(dynamic_int8, "opt_125m"),
    "opt_125m_q4": partial(four_bits, "opt_125m"),
}


def export(name: str, parent: Path) -> Path:
    folder = parent / name
    if not (folder / "feeds.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(folder / "feeds.npz", **MODELS[name](folder))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Names: " + ", ".join(MODELS))
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(MODELS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(MODELS):
        parser.error(f"unknown models: {', '.join(sorted(unknown))}")
    for name in arguments.names:
        export(name, arguments.folder)


if __name__ == "__main__":
    main()
