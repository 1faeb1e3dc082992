"""Trains a small convolutional network on handwritten digits, and writes digits.onnx beside this file.
It leaves the images there too, as training.npz and held_out.npz, for `ingot train`.

The data are scikit-learn's copy of the test set of UCI's "Optical Recognition of Handwritten Digits", created by
E. Alpaydin in 1998. The script needs numpy, onnx and scikit-learn.
"""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from sklearn.datasets import load_digits

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]
Weights = dict[str, Floats]

CHANNELS = 16
FEATURES = CHANNELS * 4 * 4
HELD_OUT = 360
EPOCHS = 40
BATCH = 32
LEARNING_RATE = 0.05
MOMENTUM = 0.9


def patches(images: Floats) -> Floats:
    """The 3x3 neighbourhood of every pixel, as [image, 9, 64]. A convolution is a matrix product with these."""
    padded = np.pad(images, ((0, 0), (1, 1), (1, 1)))
    shifted = [padded[:, y : y + 8, x : x + 8] for y in range(3) for x in range(3)]
    return np.stack(shifted, axis=1).reshape(-1, 9, 64)


def forward(weights: Weights, images: Floats) -> tuple[Floats, Floats, Floats]:
    """The activations in their 2x2 pooling windows, the pooled features, and each digit's probability."""
    convolved = weights["filters"] @ patches(images) + weights["filter_bias"][:, None]
    windows = np.maximum(convolved, 0).reshape(-1, CHANNELS, 4, 2, 4, 2)
    features = windows.max(axis=(3, 5)).reshape(-1, FEATURES)
    logits = features @ weights["dense"] + weights["dense_bias"]
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return windows, features, powers / powers.sum(axis=1, keepdims=True)


def gradients(weights: Weights, images: Floats, labels: Labels) -> Weights:
    """The gradients of the mean cross-entropy."""
    windows, features, scores = forward(weights, images)
    by_logit = (scores - np.eye(10)[labels]) / len(labels)
    by_feature = (by_logit @ weights["dense"].T) * (features > 0)
    winners = windows == windows.max(axis=(3, 5), keepdims=True)
    shares = winners / winners.sum(axis=(3, 5), keepdims=True)
    by_pixel = (shares * by_feature.reshape(-1, CHANNELS, 4, 1, 4, 1)).reshape(-1, CHANNELS, 64)
    return {
        "filters": np.einsum("ncp,nkp->ck", by_pixel, patches(images)),
        "filter_bias": by_pixel.sum(axis=(0, 2)),
        "dense": features.T @ by_logit,
        "dense_bias": by_logit.sum(axis=0),
    }


def train(images: Floats, labels: Labels, random: np.random.Generator) -> Weights:
    weights: Weights = {
        "filters": random.normal(0, (2 / 9) ** 0.5, (CHANNELS, 9)),
        "filter_bias": np.zeros(CHANNELS),
        "dense": random.normal(0, (1 / FEATURES) ** 0.5, (FEATURES, 10)),
        "dense_bias": np.zeros(10),
    }
    velocity = {name: np.zeros_like(array) for name, array in weights.items()}
    for _ in range(EPOCHS):
        for batch in np.array_split(random.permutation(len(labels)), len(labels) // BATCH):
            for name, gradient in gradients(weights, images[batch], labels[batch]).items():
                velocity[name] = MOMENTUM * velocity[name] - LEARNING_RATE * gradient
                weights[name] += velocity[name]
    return weights


def export(weights: Weights) -> onnx.ModelProto:
    stored = weights | {"filters": weights["filters"].reshape(CHANNELS, 1, 3, 3)}
    initializers = [numpy_helper.from_array(array.astype(np.float32), name) for name, array in stored.items()]
    initializers.append(numpy_helper.from_array(np.array([1, FEATURES], np.int64), "row"))
    nodes = [
        helper.make_node("Conv", ["image", "filters", "filter_bias"], ["convolved"], pads=[1, 1, 1, 1]),
        helper.make_node("Relu", ["convolved"], ["activations"]),
        helper.make_node("MaxPool", ["activations"], ["pooled"], kernel_shape=[2, 2], strides=[2, 2]),
        helper.make_node("Reshape", ["pooled", "row"], ["features"]),
        helper.make_node("Gemm", ["features", "dense", "dense_bias"], ["logits"]),
        helper.make_node("Softmax", ["logits"], ["scores"]),
    ]
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 1, 8, 8])
    scores = helper.make_tensor_value_info("scores", TensorProto.FLOAT, [1, 10])
    graph = helper.make_graph(nodes, "digits", [image], [scores], initializers)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    return model


def main() -> None:
    random = np.random.default_rng(0)
    digits = load_digits()
    images, labels = digits.images / 16, digits.target
    held_out, training = np.split(random.permutation(len(labels)), [HELD_OUT])
    for name, part in ("training.npz", training), ("held_out.npz", held_out):
        image = images[part, None].astype(np.float16)  # which holds sixteenths exactly
        np.savez_compressed(Path(__file__).with_name(name), image=image, digit=labels[part].astype(np.uint8))
    weights = train(images[training], labels[training], random)
    _, _, scores = forward(weights, images[held_out])
    right = int((scores.argmax(axis=1) == labels[held_out]).sum())
    print(f"{right} of {HELD_OUT} held-out digits right ({right / HELD_OUT:.1%})")
    onnx.save(export(weights), Path(__file__).with_name("digits.onnx"))


if __name__ == "__main__":
    main()
