"""SavedModels, which tests/tensorflow/saved_models.py wrote."""

import json
import re
import shutil

import numpy as np
import onnx
import pytest
from support import assert_close, ingot, make_model, node, run_model, unpack

INDEX = "variables/variables.index"
DATA = "variables/variables.data-00000-of-00001"


@pytest.fixture
def models(tmp_path):
    return unpack("tensorflow/saved_models.tar.xz", tmp_path)


def check(models, model, answers, *flags):
    inputs, expected = (dict(np.load(models / f"{answers}_{part}.npz")) for part in ("inputs", "expected"))
    assert_close(run_model(models / model, inputs, *flags), expected)


def info(model, *flags):
    return json.loads(ingot("info", model, "--json", *flags).stdout)


def names(ports):
    return [port["name"] for port in ports]


def refusal(model, *flags):
    return ingot("run", model, *flags, status=1).stderr.splitlines()


@pytest.mark.parametrize("model", ["module", "module/", "module/saved_model.pb"])
def test_variables_of_one_name_keep_their_own_values(models, model):
    check(models, model, "mix")


def test_slices_are_joined_from_many_shards_and_the_only_signature_is_taken(models):
    check(models, "sharded", "mix")


def test_tf1_text_with_two_graphs_partitions_and_a_main_op(models):
    check(models, "session", "session")


@pytest.mark.parametrize("name", ["", "columns/part_0"])
def test_shared_names_may_be_absent_or_collide(models, name):
    path = models / "session" / "saved_model.pbtxt"
    text, count = re.subn(r'("shared_name"\s*value {\s*s: )"columns/part_."', rf'\1"{name}"', path.read_text())
    assert count
    path.write_text(text)
    check(models, "session", "session")


def test_keys_are_sorted_and_signatures_are_listed(models):
    report = info(models / "module")
    assert report["signatures"] == ["count", "look_up", "serving_default"]
    assert (names(report["inputs"]), names(report["outputs"])) == (["a", "b"], ["difference", "sum"])
    assert "signatures\n  count\n  look_up\n" in ingot("info", models / "module").stdout


def test_a_written_variable_starts_from_the_checkpoint(models):
    outputs = run_model(models / "module", {"step": np.int64(2)}, "--signature", "count", "--repeat", 3)
    assert outputs == {"calls": 46}


def test_a_signature_combines_with_a_cut(models):
    report = info(models / "undecided", "--signature", "mix", "--output", "sum", "--input", "b", "--input", "a")
    assert (names(report["inputs"]), names(report["outputs"])) == (["b", "a"], ["sum"])


def test_tensor_names_serve_beside_keys(models):
    row = np.load(models / "session_inputs.npz")["row"]
    (scores,) = run_model(models / "session", {"row": row}, "--output", "y:0").values()
    assert_close(scores, np.load(models / "session_expected.npz")["scores"])
    np.savez(models / "expected.npz", y=scores)
    np.savez(models / "inputs.npz", **{"x:0": row})
    ingot("run", models / "session", models / "inputs.npz", "--shape", "x=1x130", "--expect", models / "expected.npz")
    assert info(models / "session", "--output", "hidden")["outputs"][0]["shape"] == [1, 2]


def test_a_missing_signature_is_refused_with_the_list(models):
    cause, remedy = refusal(models / "module", "--signature", "serve")
    assert "no signature 'serve'" in cause and "--signature: count, look_up, serving_default." in remedy
    cause, remedy = refusal(models / "undecided", models / "mix_inputs.npz")
    assert "no signature 'serving_default'" in cause and "--signature: count, mix." in remedy
    assert not info(models / "undecided")["compiles"]
    check(models, "undecided", "mix", "--signature", "mix")


def test_without_signatures_the_outputs_must_be_named(models):
    path = models / "session" / "saved_model.pbtxt"
    path.write_text(re.sub(r"(?ms)^  signature_def {.*?^  }", "", path.read_text()))
    assert "--output" in refusal(models / "session", "--shape", "x=1x130")[1]
    assert names(info(models / "session", "--output", "hidden")["inputs"]) == ["x"]


def test_other_formats_have_no_signatures(tmp_path):
    model = tmp_path / "model.onnx"
    onnx.save(make_model([node("Neg", "x")], {"x": np.zeros(1, np.float32)}), model)
    assert "it has no signatures" in refusal(model, "--signature", "serve")[0]


def test_missing_variables_matter_only_if_one_is_used(models):
    shutil.rmtree(models / "session" / "variables")
    assert info(models / "session", "--input", "hidden", "--shape", "hidden=1x2", "--output", "hidden")["compiles"]
    assert not info(models / "session")["compiles"]


def test_missing_variables(models):
    shutil.rmtree(models / "module" / "variables")
    cause, remedy = refusal(models / "module", models / "mix_inputs.npz")
    assert INDEX in cause and "`variables` folder" in remedy


@pytest.mark.parametrize("name", [INDEX, DATA])
@pytest.mark.parametrize("damage", ["LFS pointer", "truncated", "No such file"])
def test_a_damaged_checkpoint_is_named(models, name, damage):
    path = models / "module" / name
    path.write_bytes(
        path.read_bytes()[:100] if damage == "truncated" else b"version https://git-lfs.github.com/spec/v1"
    )
    if damage == "No such file":
        path.unlink()
    cause, _ = refusal(models / "module", models / "mix_inputs.npz")
    assert name in cause and damage in cause


def test_another_models_checkpoint(models):
    shutil.copytree(models / "session" / "variables", models / "module" / "variables", dirs_exist_ok=True)
    assert "is missing" in refusal(models / "module")[0]
