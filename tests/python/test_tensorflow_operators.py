"""TensorFlow's ops against its own answers, which `tests/tensorflow/operators.py --pack` has stored."""

import tarfile

import numpy as np
import pytest
from support import ROOT, assert_close, run_model

FIXTURES = sorted((ROOT / "tests" / "fixtures").glob("*/operators_*.tar.xz"))


@pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_ops_agree_with_tensorflow(fixture, flags, tmp_path):
    with tarfile.open(fixture) as archive:
        for entry in archive:
            (tmp_path / entry.name).write_bytes(archive.extractfile(entry).read())
    (model,) = tmp_path.glob("model.*")
    with np.load(tmp_path / "inputs.npz") as inputs, np.load(tmp_path / "expected.npz") as expected:
        outputs = [word for name in expected for word in ("--output", name)] if model.suffix == ".pb" else []
        actual = run_model(model, dict(inputs), *outputs, *flags)
        assert_close(dict(zip(expected, actual.values(), strict=True)), dict(expected))
