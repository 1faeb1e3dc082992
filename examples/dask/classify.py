"""Classifies many images of digits on a Dask cluster."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray

import ingot

MODEL = Path(__file__).resolve().parents[1] / "digits" / "digits.onnx"


def classify(model: ingot.Model, images: NDArray[Any]) -> list[int]:
    return [int(model(image.reshape(1, 1, 8, 8)).argmax()) for image in images]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="a .npy file of float32, N x 8 x 8")
    parser.add_argument("--scheduler", help="the address of a running cluster; by default a local one is started")
    parser.add_argument("--batch", type=int, default=256, help="images in each task")
    arguments = parser.parse_args()
    images = np.load(arguments.images)
    batches = [images[start : start + arguments.batch] for start in range(0, len(images), arguments.batch)]

    # Loaded from bytes, the model takes its weights along, so the workers need no file.
    model = ingot.load(MODEL.read_bytes())
    cluster = arguments.scheduler or LocalCluster(host="127.0.0.1", n_workers=2, dashboard_address="127.0.0.1:0")
    with Client(cluster) as client:
        # Each worker gets one copy, and compiles it once for its own CPU. Its threads share that.
        shared = client.scatter(model, broadcast=True)
        for digits in client.gather([client.submit(classify, shared, batch) for batch in batches]):
            print(*digits, sep="\n")
    if not arguments.scheduler:
        cluster.close()


if __name__ == "__main__":
    main()
