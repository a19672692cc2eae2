"""TensorFlow's own graph optimizer, as the benchmarks run it."""

from __future__ import annotations

import tensorflow as tf
from tensorflow.core.framework.graph_pb2 import GraphDef as GraphDef
from tensorflow.python.grappler import tf_optimizer

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"


def unread_nodes(graph: GraphDef) -> list[str]:
    """The outputs that rwgraph assumes when none are named."""
    read = {name.lstrip("^").partition(":")[0] for node in graph.node for name in node.input}
    return [node.name for node in graph.node if node.name not in read]


def placed(graph: GraphDef, fetches: list[str]) -> tf.compat.v1.MetaGraphDef:
    """A copy with every node on the CPU, since Grappler fuses no unplaced node."""
    meta = tf.compat.v1.MetaGraphDef(graph_def=graph)
    for node in meta.graph_def.node:
        node.device = CPU
    meta.collection_def["train_op"].node_list.value.extend(fetches)
    return meta


def optimize(meta: tf.compat.v1.MetaGraphDef) -> GraphDef:
    """Runs the default passes."""
    return tf_optimizer.OptimizeGraph(tf.compat.v1.ConfigProto(), meta)
