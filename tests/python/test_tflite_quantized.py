"""TFLite's quantized arithmetic, against what LiteRT's reference kernels gave tests/tensorflow/quantized.py."""

import numpy as np
import pytest
from support import ROOT, run_model, sample

MODELS = sorted((ROOT / "tests" / "fixtures" / "tflite" / "quantized").glob("*.tflite"))
FLAGS = ["--fp strict", "--interpret", "--target s390x", "--target 386", "--target arm64 --cpu v8.2", "--cpu v1"]
CASES = [(model, "") for model in MODELS] + sample([(model, flags) for model in MODELS for flags in FLAGS], 8)


@pytest.mark.parametrize(("model", "flags"), CASES, ids=[f"{model.stem} {flags}" for model, flags in CASES])
def test_results_are_those_of_the_reference_kernels(model, flags):
    arrays = dict(np.load(model.with_suffix(".npz")))
    inputs = {name: arrays.pop(name) for name in list(arrays) if name.startswith("t")}
    outputs = run_model(model, inputs, *flags.split())
    assert list(outputs) == list(arrays)
    for name, expected in arrays.items():
        assert (outputs[name].dtype, outputs[name].shape) == (expected.dtype, expected.shape), name
        assert np.abs(outputs[name].astype(int) - expected).max() <= int(name[-1]), name
