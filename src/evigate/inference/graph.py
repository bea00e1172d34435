"""Bind safetensors weights to an ONNX graph, so that no PyTorch is needed.

The graph takes one unpadded sequence that is already embedded. Embedding tables stay outside it,
memory-mapped, because they are most of a multilingual model and a question reads few of their rows.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[Any]]

MICROSOFT = "com.microsoft"


class _Graph:
    """Nodes and constants of one encoder, with a method for each kind of layer."""

    def __init__(self, config: Mapping[str, Any], weights: Weights, *, quantize: bool) -> None:
        self.config = config
        self.weights = weights
        self.quantize = quantize
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.levelled: dict[str, tuple[str, str]] = {}

    def constant(self, value: NDArray[Any]) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(value, name))
        return name

    def op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, list(inputs), [name], **attributes))
        return name

    def weight(self, name: str) -> NDArray[np.float32]:
        return self.weights[name].astype(np.float32)

    def dense(self, x: str, name: str, *, exact: bool = False) -> str:
        matrix, bias = self.weight(f"{name}.weight"), self.constant(self.weight(f"{name}.bias"))
        if exact or not self.quantize:
            return self.op("Add", self.op("MatMul", x, self.constant(matrix.T)), bias)
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / 127
        packed = np.rint(matrix.T / scales).astype(np.int8)
        levelled, peak = self.level(x)
        # Without its two optional inputs, though empty, ONNX Runtime before 1.30 aborts the process.
        product = self.op(
            "DynamicQuantizeMatMul", levelled, self.constant(packed), self.constant(scales), "", "",
            domain=MICROSOFT,
        )  # fmt: skip
        return self.op("Add", self.op("Mul", product, peak), bias)

    def level(self, x: str) -> tuple[str, str]:
        """Scale each token by its own peak before it is rounded to 8 bits.

        With one scale for the whole sequence, a few outlying tokens flatten the rest, and
        DeBERTa then misses plain contradictions.
        """
        if x not in self.levelled:
            high, low = (self.op(kind, x, axes=[-1]) for kind in ("ReduceMax", "ReduceMin"))
            peak = self.op(
                "Max", high, self.op("Neg", low), self.constant(np.array([1e-6], np.float32))
            )
            self.levelled[x] = self.op("Mul", x, self.op("Reciprocal", peak)), peak
        return self.levelled[x]

    def norm(self, x: str, name: str) -> str:
        scale, shift = (self.constant(self.weight(f"{name}.{p}")) for p in ("weight", "bias"))
        return self.op("LayerNormalization", x, scale, shift, epsilon=self.config["layer_norm_eps"])

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=MICROSOFT)

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, self.constant(np.array(shape, dtype=np.int64)))

    def encoder(self, x: str) -> str:
        x = self.norm(x, "embeddings.LayerNorm")
        relative = self.config["model_type"] == "deberta-v2"
        attend = self.disentangled_attention if relative else self.attention
        for index in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{index}"
            mixed = attend(x, f"{layer}.attention.self")
            mixed = self.dense(mixed, f"{layer}.attention.output.dense")
            x = self.norm(self.op("Add", x, mixed), f"{layer}.attention.output.LayerNorm")
            inner = self.gelu(self.dense(x, f"{layer}.intermediate.dense"))
            inner = self.dense(inner, f"{layer}.output.dense")
            x = self.norm(self.op("Add", x, inner), f"{layer}.output.LayerNorm")
        return x

    def attention(self, x: str, name: str) -> str:
        parts = [self.dense(x, f"{name}.{part}") for part in ("query", "key", "value")]
        return self.op("MultiHeadAttention", *parts, domain=MICROSOFT, num_heads=self.heads)

    def disentangled_attention(self, x: str, name: str) -> str:
        """DeBERTa adds content-to-position and position-to-content terms to each score."""
        query, key, value = (self.dense(x, f"{name}.{p}_proj") for p in ("query", "key", "value"))
        scale = 1 / math.sqrt(3 * self.width // self.heads)
        to_position = self.position_scores(query, f"{name}.key_proj", scale, "forward")
        to_content = self.position_scores(key, f"{name}.query_proj", scale, "backward")
        bias = self.op("Add", to_position, self.op("Transpose", to_content, perm=[0, 1, 3, 2]))
        return self.op(
            "MultiHeadAttention", query, key, value, "", "", bias,
            domain=MICROSOFT, num_heads=self.heads, scale=scale,
        )  # fmt: skip

    def position_scores(self, x: str, projection: str, scale: float, offsets: str) -> str:
        table = self.weight("encoder.rel_embeddings.weight")
        centred = table - table.mean(axis=1, keepdims=True)
        table = centred / np.sqrt(table.var(axis=1, keepdims=True) + self.config["layer_norm_eps"])
        table = table * self.weight("encoder.LayerNorm.weight")
        table = table + self.weight("encoder.LayerNorm.bias")
        table = table @ self.weight(f"{projection}.weight").T + self.weight(f"{projection}.bias")
        by_head = (table * scale).reshape(1, len(table), self.heads, -1).transpose(0, 2, 3, 1)
        # Only the distances that occur in this sequence are scored.
        axis = self.constant(np.array([3], dtype=np.int64))
        used = self.op("Slice", self.constant(by_head.astype(np.float32)), "near", "far", axis)
        heads = self.op("Transpose", self.reshape(x, 0, 0, self.heads, -1), perm=[0, 2, 1, 3])
        return self.op("GatherElements", self.op("MatMul", heads, used), offsets, axis=3)

    def head(self, x: str) -> str:
        """Span logits for a reader, class logits for a classifier, else the token states."""
        if "qa_outputs.weight" in self.weights:
            return self.dense(x, "qa_outputs", exact=True)
        first = self.op("Gather", x, self.constant(np.array(0, dtype=np.int64)), axis=1)
        if "classifier.out_proj.weight" in self.weights:
            pooled = self.dense(first, "classifier.dense", exact=True)
            is_electra = self.config["model_type"] == "electra"
            pooled = self.gelu(pooled) if is_electra else self.op("Tanh", pooled)
            return self.dense(pooled, "classifier.out_proj", exact=True)
        if "classifier.weight" in self.weights:
            pooled = self.dense(first, "pooler.dense", exact=True)
            is_deberta = self.config["model_type"] == "deberta-v2"
            pooled = self.gelu(pooled) if is_deberta else self.op("Tanh", pooled)
            return self.dense(pooled, "classifier", exact=True)
        return x


def build(config: Mapping[str, Any], weights: Weights, *, quantize: bool) -> onnx.ModelProto:
    """The encoder and its task head. `weights` are named without the architecture's prefix."""
    graph = _Graph(config, weights, quantize=quantize)
    result = graph.head(graph.encoder("embedded"))
    graph.nodes.append(helper.make_node("Identity", [result], ["output"]))
    declare = helper.make_tensor_value_info
    inputs = [declare("embedded", TensorProto.FLOAT, [1, "tokens", graph.width])]
    if config["model_type"] == "deberta-v2":
        square: list[int | str] = [1, graph.heads, "tokens", "tokens"]
        inputs += [declare(name, TensorProto.INT32, square) for name in ("forward", "backward")]
        inputs += [declare(name, TensorProto.INT64, [1]) for name in ("near", "far")]
    outputs = [declare("output", TensorProto.FLOAT, None)]
    return _model(helper.make_graph(graph.nodes, "encoder", inputs, outputs, graph.constants))


def overflow_probe() -> onnx.ModelProto:
    """One 8-bit product with the largest weights, to see whether a processor saturates."""
    declare = helper.make_tensor_value_info
    node = helper.make_node("MatMulInteger", ["x", "w"], ["y"])
    weights = numpy_helper.from_array(np.full((64, 1), 127, np.int8), "w")
    x, y = declare("x", TensorProto.UINT8, [1, 64]), declare("y", TensorProto.INT32, [1, 1])
    return _model(helper.make_graph([node], "probe", [x], [y], [weights]))


def _model(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)
