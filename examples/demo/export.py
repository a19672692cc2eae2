#!/usr/bin/env python3
"""Trains a small network to tell two spirals apart, and writes spirals.pb and points.npy here."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def spirals(count: int, seed: int) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    random = np.random.default_rng(seed)
    labels, radius = random.integers(2, size=count), random.uniform(0.1, 1, count)
    angle = 9 * radius + np.pi * labels + random.normal(0, 0.2, count)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return points.astype(np.float32), labels


def main() -> None:
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((2,))])
    for _ in range(3):
        model.add(keras.layers.Dense(64))
        model.add(keras.layers.BatchNormalization(momentum=0.9))
        model.add(keras.layers.ReLU())
    model.add(keras.layers.Dense(2, activation="softmax"))
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(*spirals(4096, seed=0), batch_size=128, epochs=15, verbose=0)
    points, labels = spirals(1024, seed=1)
    print("accuracy:", model.evaluate(points, labels, verbose=0)[1])

    predict = tf.function(lambda points: model(points, training=False), autograph=False)
    traced = predict.get_concrete_function(tf.TensorSpec((None, 2), name="points"))
    graph = convert_variables_to_constants_v2(traced).graph.as_graph_def()
    next(node for node in graph.node if node.name == "Identity").name = "classes"
    graph.ClearField("debug_info")
    folder = Path(__file__).parent
    (folder / "spirals.pb").write_bytes(graph.SerializeToString())
    np.save(folder / "points.npy", points)


if __name__ == "__main__":
    main()
