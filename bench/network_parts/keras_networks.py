"""Freezes a network, with random weights: keras_networks.py NAME OUT.pb."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

APPLICATIONS = {
    "resnet50": "ResNet50",
    "mobilenet_v2": "MobileNetV2",
    "efficientnet_b0": "EfficientNetB0",
    "densenet121": "DenseNet121",
}


def dense_stack(x: Any, *widths: int) -> Any:
    for width in widths:
        x = keras.layers.Dense(width, activation="relu")(x)
    return keras.layers.Dense(10)(x)


def transformer_encoder(x: Any) -> Any:
    for _ in range(6):
        attended = keras.layers.MultiHeadAttention(num_heads=12, key_dim=32)(x, x)
        x = keras.layers.LayerNormalization()(x + attended)
        expanded = keras.layers.Dense(1536, activation="gelu")(x)
        x = keras.layers.LayerNormalization()(x + keras.layers.Dense(384)(expanded))
    return x


def gated_unit(x: Any, dilation: int) -> Any:
    def causal(activation: str) -> Any:
        return keras.layers.Conv1D(
            64, 2, padding="causal", dilation_rate=dilation, activation=activation
        )(x)

    return keras.layers.Conv1D(64, 1)(causal("tanh") * causal("sigmoid"))


def wavenet(x: Any) -> Any:
    stream, units = keras.layers.Conv1D(64, 1)(x), []
    for dilation in [1, 2, 4, 8, 16, 32, 64, 128] * 2:
        units.append(gated_unit(stream, dilation))
        stream = stream + units[-1]
    return keras.layers.Conv1D(32, 1)(keras.ops.relu(keras.layers.Add()(units)))


def lstm_stack(x: Any, *widths: int) -> Any:
    for width in widths:
        x = keras.layers.LSTM(width, return_sequences=True)(x)
    return x


def build(name: str) -> Any:
    recipes: dict[str, tuple[tuple[int, ...], Callable[[Any], Any]]] = {
        "mlp_b1": ((1, 256), lambda x: dense_stack(x, 256, 128, 64)),
        "mlp_b256": ((256, 512), lambda x: dense_stack(x, 1024, 1024, 512)),
        "encoder": ((1, 128, 384), transformer_encoder),
        "wavenet": ((1, 4000, 1), wavenet),
        "lstm_32": ((1, 1000, 32), lambda x: lstm_stack(x, 32)),
        "lstm_256": ((1, 100, 128), lambda x: lstm_stack(x, 256)),
        "lstm_2x320": ((16, 50, 128), lambda x: lstm_stack(x, 320, 320)),
    }
    if name not in recipes:
        application = getattr(keras.applications, APPLICATIONS.get(name, name))
        image = keras.Input(batch_shape=(1, 224, 224, 3))
        return application(weights=None, input_tensor=image, classifier_activation=None)
    shape, network = recipes[name]
    source = keras.Input(batch_shape=shape)
    return keras.Model(source, network(source))


def make_lifelike(model: Any) -> None:
    """Converters drop zero biases, and unfitted batch norms fade a signal to subnormal numbers."""
    for variable in model.trainable_variables:
        if not variable.name.endswith("kernel"):
            variable.assign_add(keras.random.uniform(variable.shape, -0.1, 0.1))
    for layer in model.layers:
        if hasattr(layer, "moving_mean"):
            layer.momentum = 0
    model(keras.random.normal(model.input_shape), training=True)


def main(name: str, path: str) -> None:
    keras.utils.set_random_seed(0)
    model = build(name)
    make_lifelike(model)
    inference = tf.function(model).get_concrete_function(tf.TensorSpec(model.input_shape))
    frozen = convert_variables_to_constants_v2(inference, lower_control_flow=False)
    unfinished = Path(path + ".part")
    unfinished.write_bytes(frozen.graph.as_graph_def().SerializeToString())
    unfinished.rename(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
