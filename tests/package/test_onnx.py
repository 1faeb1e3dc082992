"""The stand-ins for ONNX Runtime's session and for an ONNX backend."""

import pickle
import unittest
import warnings

import numpy as np
import onnxruntime
import pytest
from models import DENSE, DIGITS, PAIR, floats
from support import FULL, ROOT, assert_close, node

import ingot
import ingot.backend


def described(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


def test_a_session_answers_as_onnxruntime_does():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    ours, theirs = (m.InferenceSession(PAIR, options, providers=["CPUExecutionProvider"]) for m in (ingot, onnxruntime))
    assert described(ours.get_inputs()) == described(theirs.get_inputs())
    for rows, names in [(1, None), (4, []), (2, ["difference"]), (4, ["difference", "sum"])]:
        feed = {"b/c": floats(rows, 3), "a": floats(rows, 3) * 3}
        np.testing.assert_array_equal(ours.run(names, feed), theirs.run(names, feed), strict=True)
    with pytest.raises(ingot.UsageError, match="no output 'product'"):
        ours.run(["product"], feed)
    ours, theirs = ingot.InferenceSession(DIGITS), onnxruntime.InferenceSession(DIGITS)
    assert described(ours.get_outputs()) == described(theirs.get_outputs())


def test_a_session_pickles():
    session, feed = ingot.InferenceSession(DENSE, ingot.SessionOptions()), {"x": floats(2, 256)}
    assert_close(pickle.loads(pickle.dumps(session)).run(None, feed)[0], session.run(None, feed)[0])


def test_the_backend_runs_a_node():
    x = floats(2, 3)
    assert_close(ingot.backend.run_node(node("Relu", "x"), [x])["y"], np.maximum(x, 0))
    assert not ingot.backend.supports_device("CUDA")


@pytest.mark.skipif(not FULL, reason="onnx takes long to make its cases")
def test_the_backend_passes_the_node_tests():
    """tests/python/test_onnx_suite.py accounts for each of the others. The DFTs miss an absolute tolerance of 1e-7."""
    import onnx.backend.test

    with warnings.catch_warnings(action="ignore"):
        cases = onnx.backend.test.BackendTest(ingot.backend).test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestResult()
    unittest.TestSuite(cases(name) for name in dir(cases) if name.endswith("_cpu")).run(result)
    wrong = [case.id().rpartition(".test_")[2].removesuffix("_cpu") for case, _ in result.failures]
    crashed = [case for case, trace in result.errors if "ingot._errors.RefusedError" not in trace]
    passed = result.testsRun - len(result.errors) - len(wrong) - len(result.skipped)
    print(f"{passed} of {result.testsRun} pass; wrong: {wrong}")
    assert not crashed
    doubtful = (ROOT / "docs/operators.md").read_text()
    assert [name for name in wrong if f"`{name}`" not in doubtful] == ["dft_inverse", "dft_inverse_opset19"]
    assert passed >= 1392
