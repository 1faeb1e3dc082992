"""Fetches or exports public models into a folder, and checks Ingot against ONNX Runtime on them.

    pip install -r bench/requirements.txt
    python bench/models.py fetch FOLDER
    python bench/models.py check FOLDER

Each model gets a subfolder with model.onnx and inputs.npz. One that is there already is not made again.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
Network = tuple[Any, Arrays, list[str]]  # a torch module, its inputs, and the names of its outputs

TOLERANCE = 1e-4  # of the largest magnitude in an output
LEAST_COSINE = 0.999  # for a quantized model, where one rounding can move a value by a whole step
TEXT = (
    "A compiler reads a trained model and writes plain machine code. The harbour froze early that winter, and the "
    "ferries stayed in port until March. Knead the dough for ten minutes, then let it rise somewhere warm. Interest "
    "rates fell for a third quarter, although few economists had expected it. Seven of the moons were found by a "
    "single telescope in Chile. She tuned the cello, nodded to the pianist, and began the slow movement again."
)


def noise(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, dtype=np.float32)


def picture() -> NDArray[np.float32]:
    """Waves under noise: no two places or channels look alike, so a misplaced element changes the result."""
    channel, row, column = np.indices((3, 224, 224))
    waves = np.sin(row * (channel + 1) / 17) + np.cos(column * row / 900 + channel)
    return np.asarray(waves + 0.3 * noise(1, 3, 224, 224), np.float32)


def download_minilm(file: str, folder: Path) -> Arrays:
    from huggingface_hub import hf_hub_download
    from transformers import AutoTokenizer

    repository = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(repository, f"onnx/{file}"), folder / "model.onnx")
    shutil.copyfile(hf_hub_download(repository, "vocab.txt"), folder / "vocab.txt")
    # A pair of texts with padding after it, so that the mask and the token types both matter.
    tokens = AutoTokenizer.from_pretrained(repository)(TEXT, "What froze?", padding="max_length", max_length=128)
    return {name: np.array([tokens[name]], np.int64) for name in ("input_ids", "attention_mask", "token_type_ids")}


def wrap(model: Any, forward: Callable[..., Any]) -> Any:
    """A module that takes and returns plain tensors, as both exporters want."""
    import torch

    module = type("Wrapper", (torch.nn.Module,), {"forward": lambda _, *inputs: forward(*inputs)})()
    module.model = model
    return module


def resnet(name: str) -> Network:
    import timm

    return timm.create_model(f"hf_hub:timm/{name}", pretrained=True), {"image": picture()}, ["logits"]


def vit() -> Network:
    from transformers import AutoModelForImageClassification

    model = AutoModelForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return wrap(model, lambda image: model(image).logits), {"image": picture()}, ["logits"]


def whisper_encoder() -> Network:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("openai/whisper-tiny").encoder
    return wrap(model, lambda mel: model(mel).last_hidden_state), {"mel": 0.5 * noise(1, 80, 3000)}, ["hidden"]


def gpt2_step() -> Network:
    """The 64th token of a text, with the keys and values of the 63 before it."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

    repository = "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(repository, attn_implementation="eager").eval()

    def step(tokens: Any, *past: Any) -> tuple[Any, ...]:
        cache = DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = model(tokens, past_key_values=cache, use_cache=True).logits
        return logits, *(tensor for layer in cache.layers for tensor in (layer.keys, layer.values))

    tokens = torch.tensor([AutoTokenizer.from_pretrained(repository)(TEXT)["input_ids"][:64]])
    with torch.no_grad():
        _, *past = step(tokens[:, :-1])
    names = [f"{layer}.{kind}" for layer in range(len(past) // 2) for kind in ("key", "value")]
    inputs = {"input_ids": tokens[:, -1:].numpy()}
    inputs |= {f"past.{name}": tensor.contiguous().numpy() for name, tensor in zip(names, past, strict=True)}
    return wrap(model, step), inputs, ["logits", *(f"present.{name}" for name in names)]


def export(load: Callable[[], Network], dynamo: bool, folder: Path) -> Arrays:
    import torch

    module, inputs, outputs = load()
    arguments = tuple(torch.from_numpy(array) for array in inputs.values())
    path = folder / "model.onnx"
    torch.onnx.export(module.eval(), arguments, path, input_names=list(inputs), output_names=outputs, dynamo=dynamo)
    return inputs


NETWORKS: dict[str, Callable[[], Network]] = {
    "resnet18": partial(resnet, "resnet18.a1_in1k"),
    "resnet50": partial(resnet, "resnet50.a1_in1k"),
    "distilgpt2-step": gpt2_step,
    "whisper-tiny-encoder": whisper_encoder,
    "vit-base": vit,
}
MODELS: dict[str, Callable[[Path], Arrays]] = {
    "minilm": partial(download_minilm, "model.onnx"),
    "minilm-quantized": partial(download_minilm, "model_quantized.onnx"),
    **{
        f"{name}-{exporter}": partial(export, load, exporter == "dynamo")
        for exporter in ("torchscript", "dynamo")
        for name, load in NETWORKS.items()
    },
}


def fetch(name: str, folder: Path) -> None:
    """Writes inputs.npz last, so that an interrupted export does not count as done."""
    if not (folder / "inputs.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        inputs: dict[str, Any] = MODELS[name](folder)
        np.savez(folder / "inputs.npz", **inputs)


def run_reference(folder: Path, inner: list[str] | None = None, optimize: bool = False) -> Arrays:
    """By default without the optimizer, whose fused operators only approximate the model. `inner` adds outputs."""
    options = onnxruntime.SessionOptions()
    if not optimize:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    source: Path | bytes = folder / "model.onnx"
    if inner:
        model = onnx.load(folder / "model.onnx")
        model.graph.output.extend(onnx.helper.make_empty_tensor_value_info(name) for name in inner)
        source = model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(names, dict(np.load(folder / "inputs.npz"))), strict=True))


def run_ingot(ingot: Path, folder: Path, inputs: Arrays, *flags: str) -> Arrays:
    with tempfile.TemporaryDirectory() as scratch:
        given, saved = Path(scratch) / "inputs.npz", Path(scratch) / "outputs.npz"
        np.savez(given, allow_pickle=False, **inputs)
        subprocess.run([ingot, "run", folder / "model.onnx", given, "--save", saved, *flags], check=True)
        return dict(np.load(saved))


def least_cosine(actual: Arrays, expected: Arrays) -> float:
    pairs = [(actual[key].astype(np.float64), expected[key].astype(np.float64)) for key in actual]
    return float(np.min([np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b)) for a, b in pairs]))


def check_layers(folder: Path, ingot: Path) -> tuple[bool, str]:
    """Gives each layer of MiniLM the reference's own input, so that no flipped rounding is passed on."""
    parts = ["/embeddings", *(f"/encoder/layer.{i}/output" for i in range(5))]
    cuts = [f"{part}/LayerNorm/Add_1_output_0" for part in parts]
    inputs, expected = dict(np.load(folder / "inputs.npz")), run_reference(folder, cuts)
    cosines = [least_cosine(run_ingot(ingot, folder, inputs, "--output", cuts[0]), expected)]
    for before, after in zip(cuts, [*cuts[1:], "last_hidden_state"], strict=True):
        given = {before: expected[before], "attention_mask": inputs["attention_mask"]}
        flags = ["--input", before, "--input", "attention_mask", "--output", after]
        cosines.append(least_cosine(run_ingot(ingot, folder, given, *flags), expected))
    return min(cosines) >= LEAST_COSINE, f"least cosine {min(cosines):.6f}"


def check(name: str, folder: Path, ingot: Path) -> tuple[bool, str]:
    try:
        actual = run_ingot(ingot, folder, dict(np.load(folder / "inputs.npz")))
    except subprocess.CalledProcessError as error:
        return False, f"status {error.returncode}"
    expected = run_reference(folder)
    if [(key, x.shape) for key, x in actual.items()] != [(key, x.shape) for key, x in expected.items()]:
        return False, "the outputs have other names or shapes"
    if name.endswith("quantized"):
        cosine, own = least_cosine(actual, expected), least_cosine(run_reference(folder, optimize=True), expected)
        return cosine >= LEAST_COSINE, f"cosine {cosine:.6f}; ONNX Runtime's own optimizer gives {own:.6f}"
    worst = np.max([np.abs(actual[key].astype(np.float64) - y).max() / np.abs(y).max() for key, y in expected.items()])
    return bool(worst <= TOLERANCE), f"error {worst:.1e} of the largest magnitude"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["fetch", "check"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", action="append", choices=list(MODELS), help="just this model; repeatable")
    parser.add_argument("--ingot", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "ingot")
    arguments = parser.parse_args()
    failures = 0
    for name in arguments.only or MODELS:
        if arguments.step == "fetch":
            fetch(name, arguments.folder / name)
            continue
        verdicts = {name: check(name, arguments.folder / name, arguments.ingot)}
        if name == "minilm-quantized":
            verdicts[f"{name}, layer by layer"] = check_layers(arguments.folder / name, arguments.ingot)
        for title, (agrees, detail) in verdicts.items():
            print(f"{title:34}{'ok' if agrees else 'FAILED':8}{detail}", flush=True)
            failures += not agrees
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
