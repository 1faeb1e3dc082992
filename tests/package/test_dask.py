"""The example of batch work, on the cluster that it starts on the loopback interface."""

import sys

import numpy as np
from models import DIGITS, floats
from support import ROOT, command

import ingot


def test_the_dask_example(tmp_path):
    images, model = np.abs(floats(50, 8, 8)), ingot.load(DIGITS)
    np.save(tmp_path / "images.npy", images)
    printed = command(sys.executable, ROOT / "examples/dask/classify.py", tmp_path / "images.npy", "--batch=8").stdout
    assert [int(line) for line in printed.split()] == [model(image[None, None]).argmax() for image in images]
