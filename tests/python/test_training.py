"""`--train`, `--weights` and `ingot train`, against a dense layer whose steps NumPy takes too."""

import ctypes
import json
import os
import pty
import signal
import struct
import subprocess

import numpy as np
import onnx
import pytest
from support import INGOT, ROOT, assert_close, ingot, make_model, node, run_model
from toolchain import HOST, TOOLCHAINS

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(22, 5)).astype(np.float32)
CLASSES = RANDOM.integers(3, size=22)
NUMBERS = RANDOM.normal(size=(22, 3)).astype(np.float32)
WEIGHTS = {"b": np.float32([0.5, 0, -0.25]), "w": np.float32(np.arange(15).reshape(5, 3) % 7 - 3) / 8}
LAYER = [node("MatMul", "x w", "product"), node("Add", "product b", "y")]
ENTROPY = ("--loss", "cross-entropy")


def layer(*ending, batch="batch", outputs=None):
    model = make_model([*LAYER, *ending], {"x": X}, WEIGHTS, outputs)
    size = model.graph.input[0].type.tensor_type.shape.dim[0]
    setattr(size, "dim_param" if isinstance(batch, str) else "dim_value", batch)
    return model


def loss_and_gradients(weights, x, target):
    y = x.astype(np.float64) @ weights["w"] + weights["b"]
    if target.dtype.kind == "f":
        loss, dy = np.mean((y - target) ** 2), 2 * (y - target) / y.size
    else:
        y -= y.max(1, keepdims=True)
        y -= np.log(np.exp(y).sum(1, keepdims=True))
        counts = (target >= 0)[:, None] / (target >= 0).sum()
        hot = np.eye(3)[target]
        loss, dy = -(y * hot * counts).sum(), (np.exp(y) - hot) * counts
    return loss, {"b": dy.sum(0), "w": x.T @ dy}


def expected_weights(batches, optimizer, rate=0.1, momentum=0.9, betas=(0.9, 0.999), epsilon=1e-8):
    weights = {name: np.float64(weight) for name, weight in WEIGHTS.items()}
    means, squares = dict.fromkeys(weights, 0), dict.fromkeys(weights, 0)
    for step, batch in enumerate(batches, 1):
        for name, change in loss_and_gradients(weights, *batch)[1].items():
            if optimizer == "adam":
                means[name] = betas[0] * means[name] + (1 - betas[0]) * change
                squares[name] = betas[1] * squares[name] + (1 - betas[1]) * change**2
                spread = np.sqrt(squares[name] / (1 - betas[1] ** step)) + epsilon
                change = means[name] / (1 - betas[0] ** step) / spread
            elif optimizer != "sgd":
                means[name] = momentum * means[name] + change
                change = change + momentum * means[name] if optimizer == "nesterov" else means[name]
            weights[name] = weights[name] - rate * change
    return {name: np.float32(weight) for name, weight in weights.items()}


def batches_of(target, size=8, epochs=2, x=X):
    return [(x[start : start + size], target[start : start + size]) for start in range(0, len(x), size)] * epochs


def train_command(folder, model, data, *flags):
    onnx.save(model, folder / "model.onnx")
    np.savez(folder / "data.npz", **data)
    return ["train", "model.onnx", "data.npz", "--epochs", "2", "--learning-rate", "0.1", *map(str, flags)]


def train(folder, model, data, *flags, status=0):
    return ingot(
        *train_command(folder, model, data, "--no-shuffle", "--batch-size", 8, *flags), cwd=folder, status=status
    )


def trained(folder):
    return dict(np.load(folder / "weights.npz"))


# ---- Optimizers and losses


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "nesterov", "adam"])
@pytest.mark.parametrize(("loss", "target", "fp"), [("mse", NUMBERS, "strict"), ("cross-entropy", CLASSES, "fast")])
def test_optimizers_agree_with_numpy(tmp_path, optimizer, loss, target, fp):
    train(tmp_path, layer(), {"x": X, "t": target}, "--train", optimizer, "--loss", loss, "--fp", fp)
    assert_close(trained(tmp_path), expected_weights(batches_of(target), optimizer))


@pytest.mark.parametrize(
    ("optimizer", "flags", "settings"),
    [
        ("nesterov", "--momentum 0.5", {"momentum": 0.5}),
        ("adam", "--betas 0,0.75 --epsilon 0.125", {"betas": (0, 0.75), "epsilon": 0.125}),
        ("adam", "--threads 2", {}),
        ("adam", "--soft-float", {}),
        ("adam", "--target s390x", {}),
        ("adam", "--target 386", {}),
    ],
)
def test_settings(tmp_path, optimizer, flags, settings):
    train(tmp_path, layer(), {"x": X, "t": CLASSES}, "--train", optimizer, *ENTROPY, *flags.split())
    assert_close(trained(tmp_path), expected_weights(batches_of(CLASSES), optimizer, **settings))


@pytest.mark.parametrize("fp", ["fast", "strict"])
@pytest.mark.parametrize("ending", ["Identity", "Softmax", "LogSoftmax"])
def test_cross_entropy_survives_large_logits_and_skips_negative_classes(tmp_path, ending, fp):
    target = np.where(np.arange(22) % 5, CLASSES, -100)
    flags = ["--train", "sgd", "--fp", fp, "--epochs", 1, "--batch-size", 22, *(ENTROPY * (ending == "Identity"))]
    report = train(tmp_path, layer(node(ending, "y", "z")), {"x": 1000 * X, "t": target}, *flags).stdout
    batch = 1000 * X, np.maximum(target, -1)
    assert float(report.split()[3]) == pytest.approx(loss_and_gradients(WEIGHTS, *batch)[0], 1e-4)
    assert_close(trained(tmp_path), expected_weights([batch], "sgd"))


def test_the_classes_follow_the_softmax_through_views():
    model = layer(node("Softmax", "y", "z"), node("Transpose", "z", "classes_first"))
    loss = run_model(model, {"x": X, "t": CLASSES}, "--train", "sgd")["loss"]
    assert loss == pytest.approx(loss_and_gradients(WEIGHTS, X, CLASSES)[0], 1e-5)


def normalized_by_hand(logarithm, spread):
    """Square, so that the totals of the rows also fit the columns."""
    nodes = [node("Exp", "y", "powers"), node("Constant", [], "last", value_ints=[1])]
    nodes += [node("ReduceSum", "powers last", "sums", keepdims=0), node("Constant", [], "shape", value_ints=spread)]
    nodes += [node("Reshape", "sums shape", "total"), node("Log", "total", "shift")]
    return layer(*nodes, node("Sub", "y shift", "z") if logarithm else node("Div", "powers total", "z"), batch=3)


@pytest.mark.parametrize("logarithm", [False, True])
def test_a_softmax_written_by_hand(logarithm):
    loss = run_model(normalized_by_hand(logarithm, [3, 1]), {"x": X[:3], "t": CLASSES[:3]}, "--train", "sgd")["loss"]
    assert loss == pytest.approx(loss_and_gradients(WEIGHTS, X[:3], CLASSES[:3])[0], 1e-5)


@pytest.mark.parametrize("logarithm", [False, True])
def test_totals_that_go_to_other_rows_make_no_softmax(tmp_path, logarithm):
    def loss(bias):
        y = np.float64(X[:3]) @ WEIGHTS["w"] + bias
        z = y - np.log(np.exp(y).sum(1)) if logarithm else np.exp(y) / np.exp(y).sum(1)
        return np.mean(np.log(np.exp(z).sum(1)) - z[range(3), CLASSES[:3]])

    model, data = normalized_by_hand(logarithm, [1, 3]), {"x": X[:3], "t": CLASSES[:3]}
    command = [*train_command(tmp_path, model, data), "--train", "sgd", "--epochs", 1, "--no-shuffle"]
    assert "is no softmax" in ingot(*command, cwd=tmp_path, status=1).stderr
    ingot(*command, *ENTROPY, cwd=tmp_path)
    slopes = [(loss(WEIGHTS["b"] + step) - loss(WEIGHTS["b"] - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    assert_close(trained(tmp_path)["b"], WEIGHTS["b"] - 0.1 * np.float32(slopes))


def test_a_softmax_that_is_cut_to_integers_is_none(tmp_path):
    casts = node("Cast", "p", "whole", to=onnx.TensorProto.INT32), node("Cast", "whole", "z", to=onnx.TensorProto.FLOAT)
    model = layer(node("Softmax", "y", "p"), *casts)
    assert "is no softmax" in train(tmp_path, model, {"x": X, "t": CLASSES}, status=1).stderr


def test_an_output_is_the_loss(tmp_path):
    train(tmp_path, layer(node("Mul", "y y", "z"), outputs=["y", "z"]), {"x": X}, "--loss", "z")
    assert_close(trained(tmp_path), expected_weights(batches_of(0 * NUMBERS), "adam"))


@pytest.mark.parametrize("how", [[], ["--interpret"]])
def test_run_takes_steps(how):
    flags = ["--train", "adam", "--loss", "mse", "--learning-rate", 0.1, "--repeat", 4, *how]
    loss = run_model(layer(), {"x": X, "target/y": NUMBERS}, *flags)["loss"]
    assert loss == pytest.approx(loss_and_gradients(expected_weights([(X, NUMBERS)] * 3, "adam"), X, NUMBERS)[0], 1e-4)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_weight_is_overwritten_only_after_its_last_use(optimizer):
    weights = {name: np.random.default_rng(ord(name)).normal(0, 0.2, (40, 40)).astype(np.float32) for name in "uvw"}
    nodes = [node("MatMul", "x u", "a"), node("MatMul", "v a", "b"), node("Transpose", "w", "c")]
    nodes += [node("MatMul", "b c", "d"), node("Tanh", "d", "e"), node("MatMul", "w e", "y")]
    data = {"x": weights["u"], "t": weights["w"]}
    model = make_model(nodes, {"x": data["x"]}, weights)
    flags = ["--train", optimizer, "--loss", "mse", "--learning-rate", 0.02, "--repeat", 5]
    assert_close(run_model(model, data, *flags), run_model(model, data, *flags, "--interpret"))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 1e-2), (np.float64, 1e-5)])
def test_weights_of_other_widths(tmp_path, dtype, tolerance):
    model = make_model(LAYER, {"x": dtype(X)}, {name: dtype(weight) for name, weight in WEIGHTS.items()})
    train(tmp_path, model, {"x": X, "t": CLASSES}, *ENTROPY, "--batch-size", 22)
    for name, weight in expected_weights([(X, CLASSES)] * 2, "adam").items():
        assert trained(tmp_path)[name].dtype == dtype
        np.testing.assert_allclose(trained(tmp_path)[name], weight, atol=tolerance)


def test_a_step_carries_state():
    model = make_model(
        [*LAYER, node("Add", "y h", "z"), node("Neg", "z", "next")], {"x": X, "h": NUMBERS}, WEIGHTS, ["z", "next"]
    )
    flags = ["--train", "sgd", "--loss", "mse", "--state", "h=next", "--learning-rate", 0, "--repeat", 2]
    assert run_model(model, {"x": X, "t": NUMBERS}, *flags)["loss"] == pytest.approx(np.mean(NUMBERS**2), 1e-5)


# ---- The object


class Built:
    """The layer as a shared object, with one context."""

    def __init__(self, folder, *flags):
        onnx.save(layer(), folder / "m.onnx")
        ingot("build", folder / "m.onnx", "-o", folder / "m.so", "--train", "adam", *ENTROPY, *flags)
        self.library = ctypes.CDLL(str(folder / "m.so"))
        self.library.m_describe.restype = ctypes.c_char_p
        self.description = json.loads(self.library.m_describe())
        self.context = np.empty(self.description["context_bytes"], np.uint8)
        assert self.call("init") == 0

    def call(self, name, *arguments):
        words = [ctypes.c_size_t(x) if isinstance(x, int) else x.ctypes for x in (self.context, *arguments)]
        return getattr(self.library, f"m_{name}")(*words)

    def step(self, x, target, name="step"):
        return self.call(name, x, target, np.float32([0.1]), np.float32([0]))

    def save(self):
        saved = np.empty(self.description["saved_bytes"], np.uint8)
        assert self.call("save", saved) == 0
        return saved


def test_sizes_share_their_weights_and_init_resets_them(tmp_path):
    built = Built(tmp_path, "--dim", "batch=8,6")
    names = [entry["name"] for entry in built.description["entries"]]
    assert names == ["run_batch8", "run_batch6", "step_batch8", "step_batch6"]
    for x, target in batches_of(CLASSES):
        assert built.step(x, target, f"step_batch{len(x)}") == 0
    y = np.empty((6, 3), np.float32)
    for weights in expected_weights(batches_of(CLASSES), "adam"), WEIGHTS:
        assert built.call("run_batch6", X, y) == 0
        assert_close(y, X[:6] @ weights["w"] + weights["b"])
        assert built.call("init") == 0


def test_a_bad_batch_or_saved_state_changes_nothing(tmp_path):
    built = Built(tmp_path, "--dim", "batch=22")
    first = built.save()
    assert built.step(X, CLASSES) == 0
    before = built.save()
    assert built.step(np.where(X > 2, np.nan, X), CLASSES) == 0
    assert built.step(X, CLASSES + 1) == 1
    assert built.call("restore", first, len(first) - 1) == 4
    for place in (0, 8, 23):
        assert built.call("restore", first ^ (np.arange(len(first)) == place), len(first)) == 4
    assert built.save().tobytes() == before.tobytes()


def test_means_that_get_no_gradient_fade_to_zero(tmp_path):
    built = Built(tmp_path, "--dim", "batch=22")
    assert built.step(X, CLASSES) == 0
    for _ in range(1000):
        assert built.step(np.zeros_like(X), CLASSES) == 0
    # After the header come two weights and their four means.
    numbers = np.abs(built.save()[24:].view("<f4")[: 3 * (WEIGHTS["b"].size + WEIGHTS["w"].size)])
    assert (numbers == 0).sum() >= WEIGHTS["w"].size
    assert not ((numbers > 0) & (numbers < np.finfo(np.float32).tiny)).any()


def test_updates_take_no_copy_of_the_weights(tmp_path):
    weights = {name: np.full((512, 512), 0.01, np.float32) for name in "uv"}
    model = make_model([node("MatMul", "x u", "a"), node("MatMul", "a v", "y")], {"x": weights["u"][:1]}, weights)
    onnx.save(model, tmp_path / "m.onnx")
    report = json.loads(ingot("info", tmp_path / "m.onnx", "--train", "adam", "--loss", "mse", "--json").stdout)
    # Two weights and their four means, and at most one gradient or transpose at a time.
    assert report["context_bytes"] < 7.1 * weights["u"].nbytes


RESUME = r"""
#include "m.h"
#include <stdio.h>
int main(void) {
    static m_context context;
    static unsigned char room[1 + M_SAVED_BYTES], *saved = room + 1;
    float x[] = {1, -2, 0.5f, 0, 3}, rate = 0.1f, loss;
    int64_t target = 2;
    size_t size = fread(saved, 1, M_SAVED_BYTES, stdin);
    if (m_init(&context) || (size && m_restore(&context, saved, size))) return 1;
    if (m_step(&context, x, &target, &rate, &loss) || m_save(&context, saved)) return 2;
    for (int i = 0; i < M_SAVED_BYTES; i++) printf("%02x", saved[i]);
}
"""
# What RESUME saved in the first release that could train. It must open for good.
RELEASED = ROOT / "tests" / "fixtures" / "training" / "adam.saved"


def resume(folder, toolchain, saved):
    onnx.save(layer(batch=1), folder / "m.onnx")
    ingot(
        "build",
        folder / "m.onnx",
        "-o",
        folder / "m.o",
        "--train",
        "adam",
        *ENTROPY,
        "--fp",
        "strict",
        *toolchain.flags,
    )
    (folder / "main.c").write_text(RESUME)
    with open(saved, "rb") as stdin:
        return bytes.fromhex(toolchain.link_and_run(folder, folder / "main.c", folder / "m.o", stdin=stdin))


@pytest.mark.parametrize(
    "toolchain", {each.target: each for each in TOOLCHAINS.values()}.values(), ids=lambda each: each.target
)
def test_released_state_resumes_on_every_target(tmp_path, toolchain):
    saved = resume(tmp_path, toolchain, RELEASED)
    assert saved == resume(tmp_path, HOST, RELEASED)

    tensors = [
        (f"{slot}{name}", kind)
        for slot in ("", "mean/", "square/")
        for name, kind in (("b", "f32[3]"), ("w", "f32[5,3]"))
    ]
    fingerprint = 0xCBF29CE484222325
    for byte in "".join(f"{name}\0{kind}\0" for name, kind in [*tensors, ("steps", "i64[]")]).encode():
        fingerprint = (fingerprint ^ byte) * 0x100000001B3 % 2**64
    magic, version, own_fingerprint, *numbers, steps = struct.unpack("<8sQQ54fq", saved)
    assert (magic, version, own_fingerprint, steps) == (b"INGOTTRN", 1, fingerprint, 2)
    expected = expected_weights([(np.float32([[1, -2, 0.5, 0, 3]]), np.array([2]))] * 2, "adam")
    assert_close(np.float32(numbers[:18]), np.append(expected["b"], expected["w"]))


# ---- The command


def test_a_fixed_batch_is_filled_up(tmp_path):
    train(tmp_path, layer(batch=8), {"x": X, "t": CLASSES}, *ENTROPY)
    order = np.arange(24) % 22
    assert_close(trained(tmp_path), expected_weights(batches_of(CLASSES[order], x=X[order]), "adam"))


def test_held_out_examples_are_judged_and_not_learnt(tmp_path):
    np.savez(tmp_path / "held.npz", x=-X[:13], t=CLASSES[:13])
    words = (
        train(tmp_path, layer(), {"x": X, "t": CLASSES}, *ENTROPY, "--held-out", "held.npz")
        .stdout.splitlines()[1]
        .split()
    )
    weights = expected_weights(batches_of(CLASSES), "adam")
    assert_close(trained(tmp_path), weights)
    assert float(words[6]) == pytest.approx(loss_and_gradients(weights, -X[:13], CLASSES[:13])[0], 1e-4)
    assert words[8] == f"{np.mean((weights['b'] - X[:13] @ weights['w']).argmax(1) == CLASSES[:13]):.2%}"


def test_the_seed_decides_the_order(tmp_path):
    def weights(seed):
        ingot(
            *train_command(tmp_path, layer(), {"x": X, "t": CLASSES}, *ENTROPY, "--batch-size", 4, "--seed", seed),
            cwd=tmp_path,
        )
        return trained(tmp_path)["w"].tobytes()

    assert weights(1) == weights(1) != weights(2)


def test_given_weights_that_are_not_trained_are_saved_too(tmp_path):
    np.savez(tmp_path / "given.npz", w=2 * WEIGHTS["w"])
    train(tmp_path, layer(), {"x": X, "t": CLASSES}, *ENTROPY, "--wrt", "b", "--weights", "given.npz")
    weights = trained(tmp_path)
    assert (weights["w"] == 2 * WEIGHTS["w"]).all() and (weights["b"] != WEIGHTS["b"]).all()
    y = run_model(layer(), {"x": X}, "--weights", tmp_path / "weights.npz")["y"]
    assert_close(y, X @ weights["w"] + weights["b"])


def test_a_nan_keeps_the_last_good_weights(tmp_path):
    x = np.where(np.arange(22)[:, None] == 20, np.nan, X)
    message = train(tmp_path, layer(), {"x": x, "t": CLASSES}, *ENTROPY, status=1).stderr
    assert "model.onnx: the loss is NaN in step 3" in message and "after step 1 are in weights.npz" in message
    assert_close(trained(tmp_path), expected_weights(batches_of(CLASSES)[:1], "adam"))

    earlier = (tmp_path / "weights.npz").read_bytes()
    train(tmp_path, layer(), {"x": X, "t": NUMBERS}, "--loss", "mse", "--learning-rate", 1e30, status=1)
    assert (tmp_path / "weights.npz").read_bytes() == earlier


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_saves_and_a_terminal_gets_a_bar(tmp_path, number):
    words = train_command(tmp_path, layer(), {"x": X, "t": CLASSES}, *ENTROPY, "--epochs", 10**9)
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen([INGOT, *words], cwd=tmp_path, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"epoch 2/" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(number)
        while b"are in weights.npz" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == -number and b"\r[####" in shown and b"Interrupted" in shown
    assert sorted(os.listdir(tmp_path)) == ["data.npz", "model.onnx", "weights.npz"]
    assert (trained(tmp_path)["w"] != WEIGHTS["w"]).any()


@pytest.mark.parametrize(
    ("data", "flags", "status", "message"),
    [
        ({"t": CLASSES}, "", 1, "does not tell which loss"),
        ({"t": CLASSES}, "--loss z", 1, "no output 'z'"),
        ({"t": CLASSES}, "--loss y", 1, "takes no target"),
        ({"t": CLASSES}, "--loss mse", 1, "expected as float32[8,3]"),
        ({"t": CLASSES[1:]}, "--loss cross-entropy", 1, "the same examples"),
        ({"t": CLASSES + 1}, "--loss cross-entropy", 1, "out of range"),
        ({"t": CLASSES + 0.5}, "--loss cross-entropy", 1, "would change"),
        ({}, "--loss mse", 1, "no targets"),
        ({"t": NUMBERS, "u": NUMBERS}, "--loss mse", 1, "only one can be the target"),
        ({"t": NUMBERS}, "--loss mse --wrt x", 1, "no weight 'x'"),
        ({"t": NUMBERS}, "--loss mse --shape x=4x5", 1, "batches of 4"),
        ({"t": NUMBERS}, "--loss mse --save none/w.npz", 1, "cannot write"),
        ({"t": NUMBERS}, "--train lion", 2, "nesterov"),
        ({"t": NUMBERS}, "--momentum 0.5", 2, "does not apply to adam"),
        ({"t": NUMBERS}, "--betas 0.9,1", 2, "out of range"),
        ({"t": NUMBERS}, "--learning-rate nan", 2, "not a value"),
    ],
)
def test_refusals(tmp_path, data, flags, status, message):
    assert message in train(tmp_path, layer(), {"x": X, **data}, *flags.split(), status=status).stderr
    assert not (tmp_path / "weights.npz").exists()


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"v": WEIGHTS["w"]}, "no weight 'v'"),
        ({"w": WEIGHTS["w"].T}, "expected as f32[5,3] but given as f32[3,5]"),
        ({"b": np.int32([1, 2, 3])}, "given as i32[3]"),
        ({}, "no archive of named weights"),
    ],
)
def test_wrong_weights_are_refused(tmp_path, weights, message):
    onnx.save(layer(batch=1), tmp_path / "m.onnx")
    np.savez(tmp_path / "w.npz", **weights)
    assert message in ingot("build", "m.onnx", "--weights", "w.npz", "-o", "m.o", cwd=tmp_path, status=1).stderr
