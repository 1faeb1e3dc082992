"""The README's commands and program, on the digits model, and the links of every page."""

import re
import shutil

import numpy as np
from support import INGOT, ROOT, code_blocks, command

README = ROOT / "README.md"
DIGITS = ROOT / "examples" / "digits"


def test_its_commands_and_program_name_a_digit(tmp_path):
    image = np.loadtxt(DIGITS / "three.txt", np.float32).reshape(1, 1, 8, 8) / 16
    np.savez(tmp_path / "inputs.npz", image=image)
    shutil.copy(DIGITS / "digits.onnx", tmp_path / "model.onnx")
    (tmp_path / "build").mkdir()
    (tmp_path / "build" / "ingot").symlink_to(INGOT)
    command("sh", "-ec", code_blocks(README, "sh")[1], cwd=tmp_path)
    assert (tmp_path / "report.html").exists()

    declarations, calls = code_blocks(README, "c")[0].rsplit("\n\n", 1)
    buffers = f"float input[] = {{{', '.join(map(str, image.flat))}}}, output[10];"
    (tmp_path / "main.c").write_text(f"{declarations}\n{buffers}\nint main(void) {{ {calls} return output[3] < 0.5; }}")
    command("cc", "main.c", "model.o", "-o", "main", cwd=tmp_path)
    command(tmp_path / "main")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^-\w ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    broken = []
    for page in [README, *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "code", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken
