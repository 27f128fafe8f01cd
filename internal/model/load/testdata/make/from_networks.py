"""Networks from both of PyTorch's exporters and from skl2onnx, scored by ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import torch
from common import write
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

RNG = np.random.default_rng(3)


def rows(*shape: int, count: int = 6) -> np.ndarray:
    return RNG.normal(size=(count, *shape)).round(2).astype(np.float32)


def run(model: onnx.ModelProto, x: np.ndarray, tensor: str | None = None) -> list[np.ndarray]:
    """Returns the graph's outputs, and then the named tensor."""
    probe = onnx.ModelProto.FromString(model.SerializeToString())
    if tensor:
        probe.graph.output.append(helper.make_empty_tensor_value_info(tensor))
    return onnxruntime.InferenceSession(probe.SerializeToString()).run(None, {model.graph.input[0].name: x})


def save(name: str, model: onnx.ModelProto, x: np.ndarray, raw: np.ndarray, pred: np.ndarray, labels: np.ndarray | None = None) -> None:
    graph = model.graph
    for part in [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    onnx.save(model, f"network-{name}.onnx")
    write(f"network-{name}", pd.DataFrame(x.reshape(len(x), -1)), raw, pred, labels)


def before(model: onnx.ModelProto, *links: str) -> str:
    return [node for node in model.graph.node if node.op_type in links][-1].input[0]


class Quadratic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.a, self.b, self.c = (nn.Parameter(torch.tensor(v)) for v in (0.2, 0.5, -0.1))

    def forward(self, x: Tensor) -> Tensor:
        return self.a * x**2 + self.b * x + self.c


class Convolutions(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(2, 4, 3, padding=1, groups=2), Quadratic(), nn.BatchNorm2d(4), nn.AvgPool2d(2),
            nn.Conv2d(4, 3, 2, stride=2, padding=1, bias=False), nn.BatchNorm2d(3), Quadratic(), nn.AdaptiveAvgPool2d(1),
        )
        self.last = nn.Linear(3, 3)

    def forward(self, x: Tensor) -> Tensor:
        x = self.layers(x.view(x.size(0), 2, 4, -1) / 2)
        return self.last(torch.flatten(x, 1)).softmax(1)


class Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.left, self.right, self.last = nn.Linear(4, 5), nn.Linear(5, 5), nn.Linear(5, 5, bias=False), nn.Linear(7, 2)

    def forward(self, x: Tensor) -> Tensor:
        h = self.first(x - 0.5)
        h = h - 0.1 * h**3
        h = h + self.left(h) * self.right(-h)
        return self.last(torch.cat([h, x[:, 1:3] * x[:, 0].unsqueeze(1)], 1))


class Sequence(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv, self.pool, self.last = nn.Conv1d(2, 3, 2, dilation=2), nn.AvgPool1d(3, 2, 1, True, False), nn.Linear(3, 2)

    def forward(self, x: Tensor) -> Tensor:
        h = self.conv(x.transpose(1, 2))
        return self.last(self.pool(h * h).permute(0, 2, 1)).reshape(x.shape[0], -1).log_softmax(-1)


class Activations(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        kinds = [nn.ReLU(), nn.Tanh(), nn.Sigmoid(), nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.LeakyReLU(0.1)]
        self.branches = nn.ModuleList(nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), kind) for kind in kinds)
        self.last = nn.Linear(2 * len(kinds), 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(torch.cat([branch(x) for branch in self.branches], 1)).sigmoid().squeeze(1)


def export(name: str, network: nn.Module, x: np.ndarray, link: str | None = None) -> None:
    network(torch.from_numpy(3 * rows(*x.shape[1:], count=50)))  # gives batch norm its statistics
    for exporter, options in {
        # Before operator set 20, GELU is spelled out.
        "script": {"dynamo": False, "opset_version": 14, "dynamic_axes": {"x": {0: "batch"}}},
        "dynamo": {"dynamo": True, "opset_version": 20, "dynamic_shapes": [{0: "batch"}], "external_data": False},
    }.items():
        path = f"network-{name}-{exporter}.onnx"
        torch.onnx.export(network.eval(), (torch.from_numpy(x),), path, input_names=["x"], **options)
        model = onnx.load(path)
        outputs = run(model, x, link and before(model, link))
        save(f"{name}-{exporter}", model, x, outputs[-1], outputs[0])


def convert(name: str, estimator: BaseEstimator, y: np.ndarray, x: np.ndarray) -> None:
    model, x = to_onnx(estimator.fit(x, y), x[:1]), x[:6]
    if not hasattr(estimator, "classes_"):
        save(name, model, x, *2 * run(model, x))
        return
    labels, shares = run(model, x)
    pred = np.array([list(row.values()) for row in shares])
    raw = estimator.decision_function(x) if hasattr(estimator, "decision_function") else run(model, x, before(model, "Sigmoid", "Softmax"))[-1]
    save(name, model, x, raw, pred[:, 1:] if pred.shape[1] == 2 else pred, labels)


def by_hand() -> None:
    """Covers options that neither exporter writes."""
    nodes = [
        helper.make_node("Conv", ["x", "kernel"], ["conv"], auto_pad="SAME_LOWER", strides=[2, 1]),
        helper.make_node("BatchNormalization", ["conv", "scale", "shift", "mean", "variance"], ["norm"], epsilon=0.01),
        helper.make_node("Mul", ["norm", "norm"], ["square"]),
        helper.make_node("AveragePool", ["square"], ["pool"], kernel_shape=[2, 2], pads=[1, 0, 0, 1], count_include_pad=1),
        helper.make_node("GlobalAveragePool", ["pool"], ["global"]),
        helper.make_node("Flatten", ["global"], ["flat"]),
        helper.make_node("Gemm", ["flat", "weights", "bias"], ["y"], alpha=0.5, beta=2.0),
    ]
    shapes = {"kernel": (2, 1, 2, 2), "scale": (2,), "shift": (2,), "mean": (2,), "variance": (2,), "weights": (2, 3), "bias": (1,)}
    constants = [numpy_helper.from_array(RNG.uniform(0.3, 1, shape).astype(np.float32), name) for name, shape in shapes.items()]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, *dims]) for name, dims in (("x", [1, 5, 3]), ("y", [3])))
    model = helper.make_model(helper.make_graph(nodes, "options", [x], [y], constants), opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    table = rows(1, 5, 3)
    save("options", model, table, *2 * run(model, table))


def main() -> None:
    torch.manual_seed(1)
    export("convolutions", Convolutions(), rows(32), "Softmax")
    export("residual", Residual(), rows(4))
    export("sequence", Sequence(), rows(8, 2), "LogSoftmax")
    export("activations", Activations(), rows(3), "Sigmoid")
    by_hand()
    torch.onnx.export(nn.MaxPool2d(2), (torch.zeros(1, 1, 4, 4),), "refused/max-pool.onnx", dynamo=False)

    x = rows(3, count=200)
    y = x[:, 0] * x[:, 1] + x[:, 2]
    names = np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]
    convert("mlp-binary", make_pipeline(StandardScaler(), MLPClassifier((5, 4), random_state=0)), np.where(y > 0, 7, 3), x)
    convert("mlp-classes", MLPClassifier((5,), activation="tanh", random_state=0), names, x)
    convert("mlp-regressor", MLPRegressor(hidden_layer_sizes=(5,), activation="logistic", random_state=0), y, x)
    convert("logistic-binary", make_pipeline(StandardScaler(), LogisticRegression()), (y > 0).astype(int), x)
    convert("logistic-classes", LogisticRegression(), names, x)
    convert("ridge", Ridge(), np.stack([y, 3 - x[:, 0]], 1), x)


if __name__ == "__main__":
    main()
