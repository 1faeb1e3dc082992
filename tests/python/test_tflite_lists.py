"""The fixture is the case `counted` of tests/tensorflow/cases_control.py, as TensorFlow converts it."""

import numpy as np
from support import ROOT, assert_close, ingot, run_model

MODEL = ROOT / "tests" / "fixtures" / "tflite" / "running_sums.tflite"


def test_a_loop_that_writes_a_list_is_not_unrolled():
    assert ingot("opt", MODEL).stdout.count(" = tanh ") == 1


def test_the_list_has_the_row_of_each_round():
    x = np.linspace(-1, 2, 15, dtype=np.float32).reshape(5, 3)
    rows = [np.tanh(x[0])]
    for row in x[1:]:
        rows.append(np.tanh(rows[-1] + row))
    (stack,) = (y for y in run_model(MODEL, {"counted_x0": x}).values() if y.ndim == 2)
    assert_close(stack, np.stack(rows))
