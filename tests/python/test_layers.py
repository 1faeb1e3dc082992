"""The includes of src/ against the layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest
from support import ROOT

SOURCES = ROOT / "src"
LAYERS = re.findall(r"^\| `src/(\w+)` \|", (ROOT / "docs" / "architecture.md").read_text(), re.MULTILINE)
# The folder in a layer that another may include, beside `import/lower` and the layer's own files.
BUILDS_ON = {"import/mlir": "import/tensorflow", "import/tflite": "import/tensorflow", "target/386": "target/amd64"}


def may_include(folder: str, other: str) -> bool:
    layer, other_layer = folder.split("/")[0], other.split("/")[0]
    if layer != other_layer:
        is_architecture = other.startswith("target/")
        return layer != "cli" and not is_architecture and LAYERS.index(other_layer) < LAYERS.index(layer)
    return folder == layer or other in (folder, layer, "import/lower", BUILDS_ON.get(folder))


def folder_of(path: Path) -> str:
    return path.parent.relative_to(SOURCES).as_posix()


def generated_headers() -> dict[str, Path]:
    """Each stands for the file that it is made from."""
    return {
        f"{name}_{path.suffix[1:]}.h": path
        for path in [*SOURCES.rglob("*.rules"), *SOURCES.rglob("*.ops")]
        for name in re.findall(r"^(?:rules|table) (\w+)", path.read_text(), re.MULTILINE)
    }


def test_every_folder_is_a_layer() -> None:
    assert sorted(LAYERS) == sorted(path.name for path in SOURCES.iterdir() if path.is_dir())


def test_includes_follow_the_layers() -> None:
    generated, wrong = generated_headers(), []
    for path in sorted(SOURCES.rglob("*.[ch]")):
        for name in re.findall(r'^#include "(.*\.h)"', path.read_text(), re.MULTILINE):
            if name == "ingot.h":
                is_right = folder_of(path) in ("driver", "cli")
            else:
                beside = (path.parent / name).resolve()
                header = generated.get(name, beside if beside.exists() else SOURCES / name)
                is_right = header.exists() and may_include(folder_of(path), folder_of(header))
            if not is_right:
                wrong.append(f"{path.relative_to(ROOT)}: {name}")
    assert not wrong


@pytest.mark.parametrize(
    "pair", ["import tensor", "import/tensorflow import/tflite", "driver target/amd64", "cli base"]
)
def test_a_wrong_include_would_be_found(pair: str) -> None:
    assert not may_include(*pair.split())
