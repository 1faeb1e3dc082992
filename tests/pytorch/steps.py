"""Compares twenty steps of each optimizer with PyTorch's, on the models of bench/training_models.py.

It needs the packages of bench/requirements.txt. Further arguments go to `ingot train`, as in `--fp strict`.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "bench"))
import training_models  # noqa: E402

INGOT = os.environ.get("INGOT", ROOT / "build" / "ingot")
STEPS = 20
OPTIMIZERS = {
    "sgd": (torch.optim.SGD, 0.05),
    "momentum": (partial(torch.optim.SGD, momentum=0.9), 0.01),
    "nesterov": (partial(torch.optim.SGD, momentum=0.9, nesterov=True), 0.01),
    "adam": (torch.optim.Adam, 0.001),
}
# Of the distance that PyTorch has moved a weight, and of its mean loss. Rounding alone gives about 1e-5 of the
# distance, but it may also put one activation on the other side of a ReLU's kink.
WEIGHT_TOLERANCE, LOSS_TOLERANCE = 1e-2, 1e-4


def train_in_pytorch(name, optimizer, batches):
    model = training_models.make_model(name)
    make, rate = OPTIMIZERS[optimizer]
    stepper, losses = make(model.parameters(), lr=rate), []
    for x, labels in batches:
        stepper.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        stepper.step()
        losses.append(loss.item())
    return dict(model.named_parameters()), np.mean(losses)


def train_in_ingot(folder, optimizer):
    command = [INGOT, "train", "model.onnx", "data.npz", "--train", optimizer, "--loss", "cross-entropy"]
    command += ["--learning-rate", str(OPTIMIZERS[optimizer][1]), "--epochs", "1", "--no-shuffle", *sys.argv[1:]]
    report = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
    return dict(np.load(folder / "weights.npz")), float(report.split()[3])


def compare(folder, name):
    batches = [training_models.make_batch(name, seed) for seed in range(STEPS)]
    training_models.export(name, folder / "model.onnx")
    x, labels = (torch.cat(parts).numpy() for parts in zip(*batches, strict=True))
    np.savez(folder / "data.npz", x=x, labels=labels)
    first = dict(training_models.make_model(name).named_parameters())
    for optimizer in OPTIMIZERS:
        expected, expected_loss = train_in_pytorch(name, optimizer, batches)
        weights, loss = train_in_ingot(folder, optimizer)
        assert sorted(weights) == sorted(expected), sorted(set(weights) ^ set(expected))
        error, worst = max(
            (((torch.from_numpy(weights[key]) - weight).norm() / (weight - first[key]).norm()).item(), key)
            for key, weight in expected.items()
        )
        loss_error = abs(loss / expected_loss - 1)
        agrees = error <= WEIGHT_TOLERANCE and loss_error <= LOSS_TOLERANCE
        verdict = "agrees" if agrees else "DIFFERS"
        print(f"{name} {optimizer}: {verdict}; loss off by {loss_error:.1e}, and {worst} by {error:.1e}", flush=True)
        yield agrees


def main():
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [agrees for name in training_models.MODELS for agrees in compare(Path(folder), name)]
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
