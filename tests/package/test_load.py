"""`ingot.load`, and the model that it returns."""

import multiprocessing
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import DENSE, DIGITS, PAIR, TOTAL, WEIGHTS, floats, open_model
from support import ROOT, assert_close, node, run_model, unpack
from support import ingot as run_command

import ingot


class Foreign:
    """An array that offers only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.fixture
def compilations(monkeypatch):
    """Gains an item for each compilation."""
    calls, compile = [], ingot._native.compile
    monkeypatch.setattr(ingot._native, "compile", lambda *arguments: calls.append(None) or compile(*arguments))
    return calls


def test_a_path_and_bytes_give_what_the_command_does():
    image = floats(1, 1, 8, 8)
    expected = run_model(DIGITS, {"image": image}, "--fp", "strict")["scores"]
    for source in (DIGITS, str(DIGITS), DIGITS.read_bytes(), bytearray(DIGITS.read_bytes())):
        np.testing.assert_array_equal(ingot.load(source, fp="strict")(image), expected)
    assert ingot.load(DIGITS).inputs == (ingot.Port("image", "float32", (1, 1, 8, 8)),)
    assert ingot.__version__ in run_command("--version").stdout


def test_inputs_come_in_order_or_by_name():
    model, a, b = ingot.load(PAIR), floats(2, 3), floats(4, 3)[2:]
    assert model.inputs[1] == ingot.Port("b/c", "float32", ("rows", 3))
    for outputs in (model(a, b), model(a, **{"b/c": b}), model(**{"b/c": b, "a": a}), model(a.tolist(), b)):
        np.testing.assert_array_equal(outputs, (a + b, a - b))
    assert_close(model.run({"b/c": b, "a": a}), {"sum": a + b, "difference": a - b})
    assert_close(ingot.load(PAIR, outputs="difference", constants={"a": a})(b), a - b)


def test_arrays_of_any_layout_are_right():
    model, x = ingot.load(DENSE), floats(4, 256)
    unaligned = np.frombuffer(b" " + x.tobytes(), np.float32, offset=1).reshape(x.shape)
    for given in (x, np.asfortranarray(x), np.repeat(x, 2, 1)[:, ::2], x.astype(">f4"), unaligned, Foreign(x), x):
        assert_close(model(given), x @ WEIGHTS)
    assert model(x[:0]).shape == (0, 192)


@pytest.mark.parametrize("wrap", [np.asarray, Foreign])
def test_inputs_are_not_copied(wrap):
    x = floats(1000, 1000)
    x.flags.writeable = False
    model = ingot.load(open_model([node("ReduceMax", "x")], {"x": x}))
    model(x)
    tracemalloc.start()
    largest = model(wrap(x))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert largest == x.max()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint64", "float16", "bfloat16", "float64"])
def test_types(dtype):
    x = np.array([[0, 1, 1], [1, 0, 1]]).astype(dtype)
    assert_close(ingot.load(open_model([node("Transpose", "x")], {"x": x}))(x), x.T)


def test_each_shape_is_compiled_once_over_the_same_weights(compilations):
    model = ingot.load(DENSE)
    for rows in (60, 7, 60, 12, 7, 33):
        assert_close(model(floats(rows, 256)), floats(rows, 256) @ WEIGHTS)
    assert len(compilations) == 4
    assert WEIGHTS.nbytes <= model.packed_weight_bytes < 1.1 * WEIGHTS.nbytes


def test_the_earliest_program_is_dropped(compilations):
    model = ingot.load(DENSE, max_programs=2)
    for rows in (1, 2, 3, 2, 1):
        assert_close(model(floats(rows, 256)), floats(rows, 256) @ WEIGHTS)
    assert len(compilations) == 4


def test_a_value_that_decides_a_shape_is_compiled_for(compilations):
    model = ingot.load(open_model([node("Reshape", "x shape")], {"x": floats(2, 6), "shape": np.array([3, 4])}))
    for i, shape in enumerate([(3, 4), (4, 3), (3, 4), (4, 3)]):
        assert_close(model(floats(2, 6) + i, np.array(shape)), floats(2, 6).reshape(shape) + i)
    assert len(compilations) == 2


def test_state_outlasts_a_change_of_shape_and_a_pickle():
    model = ingot.load(TOTAL, state={"before": "after"})
    assert [port.name for port in model.inputs + model.outputs] == ["x", "y"]
    assert [model(np.ones((rows, 3), np.float32))[0] for rows in (1, 1, 5, 1)] == [-1, -2, -7, -8]
    saved, copy = model.state, pickle.loads(pickle.dumps(model))
    assert_close(saved, {"before": np.full(3, 8, np.float32)})
    model.reset()
    assert model([[1, 1, 1]])[0] == -1
    model.reset(saved)
    assert model([[1, 1, 1]])[0] == copy([[1, 1, 1]])[0] == -9
    model.reset({"before": floats(4)})
    with pytest.raises(ingot.RefusedError, match=r"'before' is expected as float32\[3\] but given as float32\[4\]"):
        model([[1, 1, 1]])


def test_a_written_variable_is_state(tmp_path):
    model = ingot.load(unpack("tensorflow/saved_models.tar.xz", tmp_path) / "module", signature="count")
    assert [model(step=2) for _ in range(3)] == [42, 44, 46]
    model.reset()
    assert model(2) == 42


def test_gradients():
    model, x, seed = ingot.load(DENSE, grad="y", wrt=["x", "w"]), floats(5, 256), floats(5, 192)
    expected = {"y": x @ WEIGHTS, "grad/x": seed @ WEIGHTS.T, "grad/w": x.T @ seed}
    assert_close(model.run({"x": x, "seed/y": seed}), expected)
    assert_close(model(x, seed)[1], expected["grad/x"])
    with pytest.raises(ingot.UsageError, match="needs a seed"):
        model(x)
    with pytest.raises(ingot.RefusedError, match="'seed/y' is expected as"):
        model(x, seed.T)
    loss = open_model([node("ReduceSumSquare", "x")], {"x": x})
    assert_close(ingot.load(loss, grad="y", wrt="x")(x)[1], 2 * x)


def test_an_input_that_the_cut_would_drop_gets_zeros():
    x, other, seed = floats(2, 3), floats(4), floats(2, 3) + 1
    nodes = [node("Mul", "x x"), node("Add", "other unasked", "z")]
    source = open_model(nodes, {"other": other, "unasked": other, "x": x}, outputs=["y", "z"])
    model = ingot.load(source, outputs="y", grad="y", wrt=["other", "x"])
    assert [port.name for port in model.inputs] == ["x", "other"]
    expected = {"y": x * x, "grad/other": 0 * other, "grad/x": 2 * x * seed}
    assert_close(model.run({"x": x, "other": other, "seed/y": seed}), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_share_a_model(threads, compilations):
    model, inputs = ingot.load(DENSE, threads=threads), [floats(64 + i % 3, 256) + i for i in range(12)]
    with ThreadPoolExecutor(6) as pool:
        for x, y in zip(inputs, pool.map(model, inputs), strict=True):
            assert_close(y, x @ WEIGHTS)
    assert len(compilations) == 3


def test_threads_take_turns_with_state():
    model = ingot.load(TOTAL, state={"before": "after"})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(model, [np.ones((1 + i % 2, 3), np.float32) for i in range(400)]))
    assert model.state["before"].tolist() == [600] * 3


def test_a_call_releases_the_gil():
    model, x, go, seen = ingot.load(DENSE), floats(512, 256), threading.Event(), []
    model(x)
    thread = threading.Thread(target=lambda: seen.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release lets the other thread run
    try:
        thread.start()
        go.set()
        assert any(model(x) is not None and seen for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_runs_without_its_threads():
    model, x = ingot.load(DENSE, threads=2), floats(128, 256)
    y = model(x)
    child = multiprocessing.get_context("fork").Process(target=lambda: assert_close(model(x), y), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_build_writes_what_the_command_does(tmp_path):
    (tmp_path / "model.onnx").write_bytes(DENSE)
    model = ingot.load(tmp_path / "model.onnx", fp="strict")
    model.build(tmp_path / "a.o", dims={"rows": [1, 8]}, target="arm64", name="dense")
    flags = ["--fp=strict", "--dim=rows=1,8", "--target=arm64", "--name=dense"]
    run_command("build", tmp_path / "model.onnx", *flags, "-o", tmp_path / "b.o")
    assert (tmp_path / "a.o").read_bytes() == (tmp_path / "b.o").read_bytes()
    assert "dense_run_rows8" in (tmp_path / "a.h").read_text()


def test_build_takes_hundreds_of_sizes(tmp_path):
    ingot.load(PAIR).build(tmp_path / "a.o", dims={"rows": range(1, 258)})
    assert "a_run_rows257(" in (tmp_path / "a.h").read_text()


def test_a_pickle_holds_a_path_or_the_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(DIGITS.parent)
    by_path, by_bytes = pickle.dumps(ingot.load(DIGITS.name)), pickle.dumps(ingot.load(DIGITS.read_bytes()))
    monkeypatch.chdir(tmp_path)
    assert len(by_path) < DIGITS.stat().st_size < len(by_bytes)
    image = floats(1, 1, 8, 8)
    np.testing.assert_array_equal(pickle.loads(by_path)(image), pickle.loads(by_bytes)(image))


@pytest.mark.parametrize(
    ("action", "kind", "words"),
    [
        (lambda: ingot.load("no such file"), ingot.RefusedError, "no such file"),
        (lambda: ingot.load(b""), ingot.RefusedError, "empty"),
        (lambda: ingot.load(DENSE[:1000]), ingot.RefusedError, "<bytes>"),
        (lambda: ingot.load(ROOT / "examples/counter/counter.ir"), ingot.RefusedError, "no model to run"),
        (lambda: ingot.load(DENSE, fp="exact"), ingot.UsageError, "'fast' or 'strict'"),
        (lambda: ingot.load(DENSE, cpu="v99"), ingot.UsageError, "v99"),
        (lambda: ingot.load(DENSE, threads=0), ingot.UsageError, "thread"),
        (lambda: ingot.load(DENSE, grad="y"), ingot.UsageError, "go together"),
        (lambda: ingot.load(DENSE)(), ingot.UsageError, "inputs is 1, not 0"),
        (lambda: ingot.load(DENSE)(z=1), ingot.UsageError, "no input 'z'"),
        (lambda: ingot.load(DENSE)(1, x=1), ingot.UsageError, "has a value already"),
        (lambda: ingot.load(PAIR)(a=1), ingot.UsageError, "no value is given for 'b/c'"),
        (lambda: ingot.load(DENSE)(np.ones((1, 256))), ingot.RefusedError, "as float32 but given as float64"),
        (lambda: ingot.load(DENSE)(floats(1, 255)), ingot.RefusedError, "wrong shape"),
        (lambda: ingot.load(DENSE)("text"), ingot.RefusedError, "'x' cannot be read"),
        (lambda: ingot.load(DENSE).build("never.o"), ingot.RefusedError, "rows"),
    ],
)
def test_errors(action, kind, words):
    with pytest.raises(kind, match=words):
        action()


def test_a_status_is_raised_and_the_model_stays_usable():
    model = ingot.load(open_model([node("Gather", "table i")], {"i": np.array(0)}, {"table": np.arange(3) * 10}))
    with pytest.raises(ingot.StatusError, match="out of range") as caught:
        model(3)
    assert pickle.loads(pickle.dumps(caught.value)).status == 1
    assert model(2) == model(np.int64(2)) == 20
    with pytest.raises(ingot.RefusedError, match="holds float64"):
        model(1.5)
