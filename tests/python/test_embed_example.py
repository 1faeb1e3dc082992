import numpy as np
import onnx
from onnx import TensorProto, helper
from support import ROOT, command, ingot, make_model, node

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "bake", "b", "##ak", "##d", "##er", "!"]


def test_it_tokenizes_and_pools(tmp_path):
    """The model here gives each token a unit vector of its own, so an embedding counts the tokens."""
    table = np.eye(len(PIECES), dtype=np.float32)
    model = make_model([node("Gather", "table input_ids", "last_hidden_state")], {}, {"table": table})
    for name in ("input_ids", "attention_mask", "token_type_ids"):
        model.graph.input.append(helper.make_tensor_value_info(name, TensorProto.INT64, [1, "sequence_length"]))
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "vocab.txt").write_text("\n".join(PIECES))
    ingot("build", "model.onnx", "--dim", "sequence_length=16,64,256", "-o", "minilm.o", cwd=tmp_path)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-I."]
    command("cc", *flags, ROOT / "examples/embed/embed.c", "minilm.o", "-lm", "-o", "embed", cwd=tmp_path)
    for text, counts in (
        ("Baked bakaker baker!!", [0, 1, 1, 1, 1, 1, 2, 1, 1, 2]),
        ("b " * 300, [0, 0, 1, 1, 0, 254, 0, 0, 0, 0]),
    ):
        printed = command(tmp_path / "embed", "vocab.txt", text, cwd=tmp_path).stdout
        np.testing.assert_allclose(np.array(printed.split(), float), counts / np.linalg.norm(counts), atol=1e-5)
