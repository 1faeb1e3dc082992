"""The flags that shape a model's entry points: --input, --output, --state, and several sizes for --dim."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from support import assert_close, ingot, make_model, node, run_model
from toolchain import TOOLCHAINS

MODES = pytest.mark.parametrize("flags", [[], ["--interpret"]], ids=["compiled", "interpreted"])
X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2


def saved(folder, nodes, shapes, weights=None, outputs=None):
    model = make_model(nodes, {}, weights, outputs)
    model.graph.input.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, s) for name, s in shapes.items())
    onnx.save(model, folder / "model.onnx")
    return folder / "model.onnx"


@pytest.fixture
def chain(tmp_path):
    nodes = [node("Neg", "x", "a", name="negate"), node("Cast", "a", "b", to=TensorProto.INT32)]
    nodes += [node("Cast", "b", "c", to=TensorProto.FLOAT), node("Add", "c z")]
    return saved(tmp_path, nodes, {"x": ["n", 3], "z": ["m", 3]})


@pytest.fixture
def accumulator(tmp_path):
    nodes = [node("Add", "sum x", "next"), node("Neg", "sum")]
    return saved(tmp_path, nodes, {"sum": ["n", 3], "x": ["n", 3]}, outputs=["next", "y"])


def test_inner_outputs_in_their_own_order(chain):
    outputs = run_model(chain, {"x": X, "z": X}, "--output", "b", "--output", "a", "--dim", "m=2")
    assert_close(outputs, {"b": -X.astype(np.int32), "a": -X})


def test_an_inner_input_has_its_inferred_type_and_named_dimension(chain):
    assert_close(run_model(chain, {"b": X.astype(np.int32), "z": X}, "--input", "b")["y"], 2 * X)
    ingot("build", chain, "--input", "b", "--dim", "n=5", "--dim", "m=1", "-o", chain.parent / "part.o")
    header = (chain.parent / "part.h").read_text()
    assert "const int32_t *b, const float *z, float *y" in header
    assert "PART_B_SHAPE {5, 3}" in header


def test_a_cut_at_no_tensor(chain):
    assert "whose output is 'a'" in ingot("info", chain, "--output", "negate", status=1).stderr


@pytest.mark.parametrize(
    ("op", "domain", "kind"),
    [
        ("NonZero", "", "shape depends on data"),
        ("RandomNormalLike", "", "random"),
        ("StringNormalizer", "", "strings"),
        ("Binarizer", "ai.onnx.ml", "outside the standard domain"),
    ],
)
def test_a_refusal_names_the_cut_that_avoids_it(tmp_path, op, domain, kind):
    nodes = [node("Neg", "x", "a"), node(op, "a", "b", name="culprit", domain=domain), node("Abs", "b")]
    path = saved(tmp_path, nodes, {"x": [2, 3]})
    cause, remedy = ingot("build", path, "-o", tmp_path / "model.o", status=1).stderr.splitlines()
    assert kind in cause
    assert "node 'culprit'" in cause
    assert remedy.endswith("with --output a")
    assert_close(run_model(path, {"x": X}, "--output", "a"), {"a": -X})
    assert_close(run_model(path, {"b": X}, "--input", "b"), {"y": abs(X)})


@MODES
def test_state_is_kept_between_calls(accumulator, flags):
    assert_close(run_model(accumulator, {"x": X}, "--state", "sum=next", "--repeat", 4, *flags), {"y": -3 * X})


def test_state_that_does_not_fit(accumulator):
    def refusal(*flags):
        return ingot("build", accumulator, "-o", accumulator.parent / "m.o", *flags, status=1).stderr

    assert "no output 'z'" in refusal("--dim", "n=2", "--state", "sum=z")
    assert "f32[2,3], so it cannot be" in refusal("--dim", "n=2", "--shape", "sum=1x3", "--state", "sum=next")
    assert "in one entry point" in refusal("--dim", "n=1,2", "--state", "sum=next")


def test_one_name_for_several_sizes(accumulator):
    assert_close(run_model(accumulator, {"sum": X[:1], "x": X})["next"], X[:1] + X)


@MODES
def test_run_takes_the_size_that_fits(chain, flags):
    assert_close(run_model(chain, {"x": X, "z": X}, "--dim", "n=1,2", *flags)["y"], 0 * X)
    assert "fits no entry point" in ingot("run", chain, "x=1,2,3", "z=1,2,3", "--dim", "n=2,4", status=1).stderr


@pytest.mark.parametrize("toolchain", TOOLCHAINS.values(), ids=TOOLCHAINS)
def test_sizes_combine_over_one_copy_of_the_weights(tmp_path, toolchain):
    weight = np.arange(256 * 256, dtype=np.float32).reshape(256, 256)
    path = saved(tmp_path, [node("MatMul", "x w")], {"x": ["batch", "seq len", 256]}, {"w": weight})
    sizes = ["--dim", "batch=1,2", "--dim", "seq len=8,32"]
    ingot("build", path, *sizes, *toolchain.flags, "-o", tmp_path / "m.o")
    assert (tmp_path / "m.o").stat().st_size < 1.5 * weight.nbytes
    (tmp_path / "main.c").write_text("""
        #include "m.h"
        #include <stdio.h>
        static m_context context;
        static float x[M_RUN_BATCH2_SEQ_LEN32_X_COUNT] = {1, [63 * 256 + 1] = 1}, y[M_RUN_BATCH2_SEQ_LEN32_Y_COUNT];
        int main(void) {
            if (m_init(&context) || m_run_batch1_seq_len8(&context, x, y)) return 1;
            printf("%g %g ", y[5], y[63 * 256]);
            if (m_run_batch2_seq_len32(&context, x, y)) return 1;
            printf("%g", y[63 * 256]);
        }""")
    assert toolchain.link_and_run(tmp_path, tmp_path / "main.c", tmp_path / "m.o") == "5 0 256"


def test_a_refusal_inside_a_branch_names_a_cut_before_the_branch(tmp_path):
    result = [helper.make_empty_tensor_value_info("b")]
    branch = helper.make_graph([node("NonZero", "a", "b")], "", [], result)
    nodes = [node("Neg", "x", "a"), node("If", "yes", then_branch=branch, else_branch=branch)]
    path = saved(tmp_path, nodes, {"x": [2, 3]}, {"yes": np.array(True)})
    message = ingot("build", path, "-o", tmp_path / "model.o", status=1).stderr
    assert "shape depends on data" in message
    assert message.endswith("with --output a\n")


def test_sizes_of_a_convolution_share_its_weights(tmp_path):
    weight = np.random.default_rng(0).standard_normal((128, 128, 3, 3), np.float32)
    path = saved(tmp_path, [node("Conv", "x w", pads=[1] * 4)], {"x": [1, 128, "side", "side"]}, {"w": weight})
    ingot("build", path, "--dim", "side=6,14,56", "-o", tmp_path / "m.o")
    assert (tmp_path / "m.o").stat().st_size < 1.5 * weight.nbytes
