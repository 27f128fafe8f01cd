"""Writes quantised/: one small network in each form that ONNX Runtime's tools give, with the labels that it predicts."""

import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization as q

RNG = np.random.default_rng(1)
ROWS = RNG.normal(size=(100, 16)).round(1).astype("float32")


class Rows(q.CalibrationDataReader):
    def __init__(self) -> None:
        self.batches = iter([{"x": ROWS}])

    def get_next(self) -> dict[str, NDArray[np.float32]] | None:
        return next(self.batches, None)


def network() -> onnx.ModelProto:
    shapes = {"kernel": (3, 1, 3, 3), "shift": (3,), "first": (6, 12), "bias": (6,), "second": (6, 3), "last": (3,)}
    weights = [numpy_helper.from_array(RNG.normal(0, 0.5, shape).astype("float32"), name) for name, shape in shapes.items()]
    weights.append(numpy_helper.from_array(np.array([-1, 1, 4, 4]), "square"))
    layers = [("Reshape", ["square"]), ("Conv", ["kernel", "shift"]), ("Relu", []), ("Flatten", []), ("Gemm", ["first", "bias"])]
    layers += [("Relu", []), ("MatMul", ["second"]), ("Add", ["last"])]
    names = ["x", *(f"t{i}" for i in range(len(layers) - 1)), "y"]
    nodes = [
        helper.make_node(op, [names[i], *inputs], [names[i + 1]], f"n{i}", **({"transB": 1} if op == "Gemm" else {}))
        for i, (op, inputs) in enumerate(layers)
    ]
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width]) for name, width in (("x", 16), ("y", 3)))
    return helper.make_model(helper.make_graph(nodes, "network", [x], [y], weights), opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def centred(model: onnx.ModelProto) -> onnx.ModelProto:
    """Moves the last biases so that every class is predicted."""
    means = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": ROWS})[0].mean(axis=0)
    last = next(weights for weights in model.graph.initializer if weights.name == "last")
    last.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(last) - means, "last"))
    return model


def main() -> None:
    Path("quantised").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        source, unsigned = Path(folder, "network.onnx"), q.QuantType.QUInt8
        onnx.save(centred(network()), source)
        q.quantize_dynamic(source, "quantised/dynamic.onnx", per_channel=True, weight_type=unsigned)
        q.quantize_static(source, "quantised/qdq.onnx", Rows())
        q.quantize_static(source, "quantised/qdq-channels.onnx", Rows(), per_channel=True, activation_type=unsigned)
        q.quantize_static(source, "quantised/operators.onnx", Rows(), q.QuantFormat.QOperator, per_channel=True)
    table = pd.DataFrame(ROWS).add_prefix("x")
    for path in sorted(Path("quantised").glob("*.onnx")):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        table[path.name] = onnxruntime.InferenceSession(path, options).run(None, {"x": ROWS})[0].argmax(axis=1)
    table.to_csv("quantised/labels.csv", index=False)


if __name__ == "__main__":
    main()
