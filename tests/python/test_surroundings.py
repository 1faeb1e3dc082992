"""What must not change a result (how text was saved, paths, the locale) or spoil an output (full disks, interrupts)."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import hostile
import pytest
from support import INGOT, ROOT, command, ingot, unpack

TEXTS = {
    "ir": hostile.ir("# A comment.", "%c: f32[1] = const 1.25e-1", "%y = mul %x, %c")[1],
    "pbtxt": hostile.graphdef("# A comment.\n", hostile.constant("c", 0.125), hostile.tf_node("y", "Mul", "x", "c"))[1],
    "mlir": hostile.mlir(
        hostile.mlir_function(
            "main",
            "// A comment.",
            '%c = "tf.Const"() {value = dense<0.125> : tensor<f32>} : () -> tensor<f32>',
            '%y = "tf.Mul"(%x, %c) : (tensor<1xf32>, tensor<f32>) -> tensor<1xf32>',
        )
    )[1],
}
SAVED_AS = [
    lambda text: text.replace(b"\n", b"\r\n"),
    lambda text: b"\xef\xbb\xbf" + text,
    lambda text: text.replace(b" ", b"\t"),
    lambda text: text.rstrip(),
    lambda text: b"\xef\xbb\xbf" + text.replace(b" ", b"\t").rstrip().replace(b"\n", b"\r\n"),
]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.ir").write_bytes(TEXTS["ir"])


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize("has_suffix", [True, False])
def test_text_reads_alike_however_it_was_saved(suffix, has_suffix):
    path = Path(f"m.{suffix}" if has_suffix else "m")
    objects = set()
    for text in [TEXTS[suffix], *(save(TEXTS[suffix]) for save in SAVED_AS)]:
        path.write_bytes(text)
        ingot("build", path, "-o", "m.o")
        objects.add(Path("m.o").read_bytes() + Path("m.h").read_bytes())
    assert len(objects) == 1
    assert "0.25" in ingot("run", path, "x=2").stdout


@pytest.mark.parametrize("name", ["my model", "модель 模型 🙂", "é*", 'a "b\\ #$;\n??', os.fsdecode(b"\xff\xfe")])
def test_a_path_may_hold_anything(name):
    folder = Path(name)
    folder.mkdir()
    model, stem = folder / f"{name}.ir", folder / name
    model.write_bytes(TEXTS["ir"])
    for suffix in ("o", "so", "s"):
        ingot("build", model, "-o", f"{stem}.{suffix}")
    command("cc", "-Wall", "-Werror", "-std=c11", "-fsyntax-only", f"{stem}.h")
    Path("listing.s").write_bytes(Path(f"{stem}.s").read_bytes())
    command("cc", "-c", "listing.s")
    ingot("run", model, "x=2", "--save", f"{stem}.npz")
    assert "agrees" in ingot("run", model, "x=2", "--expect", f"{stem}.npz").stdout


HOST = r"""
#include <ingot.h>
#include <locale.h>
#include <stdio.h>

int main(int count, char **words) {
    ingot_model *model;
    char *text;
    if (count != 2 || !setlocale(LC_ALL, "") || *localeconv()->decimal_point != ',') return 2;
    if (ingot_model_from_file(words[1], &model) || ingot_ir_after(model, NULL, NULL, 0, &text)) return 1;
    fputs(text, stdout);
    return ingot_build(model, NULL, "m.o") || ingot_build(model, NULL, "m.s");
}
"""


def test_a_decimal_comma_changes_no_number(tmp_path):
    command("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    german = {"env": os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}}
    Path("host.c").write_text(HOST)
    library = Path(os.environ.get("INGOT_BUILD", INGOT.parent)) / "libingot.a"
    command("cc", "host.c", "-I", ROOT / "include", library, "-o", "host")
    for suffix, text in TEXTS.items():
        Path(f"m.{suffix}").write_bytes(text)
    scaled = unpack("tflite/builtins_ports.tar.xz", tmp_path) / "model.tflite"

    def outputs():
        return [Path(f"m.{suffix}").read_bytes() for suffix in "ohs"]

    for model in [*(f"m.{suffix}" for suffix in TEXTS), scaled]:
        printed, written = command("./host", model, **german).stdout, outputs()
        for suffix in "os":
            ingot("build", model, "-o", f"m.{suffix}")
        assert (printed, written) == (ingot("opt", model).stdout, outputs())
    assert ingot("run", "m.ir", "x=2.5", **german).stdout == ingot("run", "m.ir", "x=2.5").stdout


def earlier_files(*names):
    for name in names:
        Path(name).write_text("earlier")
    return contents()


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "words",
    [
        "build -o a.o",
        "build -o a.so",
        "build -o a.s",
        "build -o a.o --depfile a.d",
        "build -o a.o --html a.html",
        "run x=1 --save a.npz",
        "run x=1 --trace a.json",
        "run x=1 --html a.html",
    ],
)
def test_a_full_disk_leaves_earlier_files_whole(words):
    before = earlier_files("a.h", words.split()[-1])
    verb, *rest = words.split()
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))}
    assert "cannot write" in ingot(verb, "m.ir", *rest, status=1, **limit).stderr
    assert contents() == before


@pytest.mark.parametrize("path", ["missing/a", ".", "", "m.ir/a", pytest.param("a" * 256, id="long")])
@pytest.mark.parametrize(
    "words", ["build -o a.o --depfile", "build -o a.o --html", "build -o a.o --trace", "run x=1 --save a.npz --html"]
)
def test_a_path_that_cannot_be_written_is_found_before_any_file_is_replaced(words, path):
    before = earlier_files("a.o", "a.h", "a.npz")
    verb, *rest = words.split()
    assert f"ingot: {path}: cannot write it" in ingot(verb, "m.ir", *rest, path, status=1).stderr
    assert contents() == before


def test_an_output_may_have_the_longest_name():
    name = "a" * 251 + ".npz"
    ingot("run", "m.ir", "x=1", "--save", name)
    assert sorted(contents()) == [name, "m.ir"]


def test_an_output_may_be_a_named_pipe():
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE, text=True) as reader:
        ingot("build", "m.ir", "-o", "m.o", "--depfile", "pipe", timeout=60)
        assert reader.communicate()[0].startswith("m.o:")


@pytest.mark.parametrize(
    "words", ["info", "opt", "run x=1", "run x=1 --save /dev/stdout", "build -o a.o --depfile /dev/stdout"]
)
def test_a_full_device_is_reported(words):
    verb, *rest = words.split()
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([INGOT, verb, "m.ir", *rest], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr


@pytest.mark.parametrize("is_ignored", [False, True])
def test_a_closed_pipe_is_quiet(is_ignored):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(
        [INGOT, "opt", "m.ir"], stdout=writer, stderr=subprocess.PIPE, restore_signals=not is_ignored
    )
    os.close(writer)
    assert (result.returncode, result.stderr) == (-signal.SIGPIPE, b"")


def stop_while_writing(process):
    """False if it has finished the file, or nearly."""
    while process.poll() is None:
        if any(Path().glob("*.tmp")):
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return 0 < sum(path.stat().st_size + 1 for path in Path().glob("*.tmp")) < 1 << 24 and all(
                Path(name).stat().st_size < 99 for name in ("a.h", "a.o", "a.npz")
            )
    return False


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("words", ["build -o a.o", "run x=1 --save a.npz"])
def test_an_interrupt_leaves_earlier_files_whole(words, number):
    large = hostile.model(*hostile.filled(1, 1 << 23), *hostile.spread(1, 1), hostile.node("MatMul", "wide big"))
    Path("m.onnx").write_bytes(large[1])
    verb, *rest = words.split()
    for _ in range(20):
        before = earlier_files("a.o", "a.h", "a.npz")
        restore = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
        with subprocess.Popen([INGOT, verb, "m.onnx", *rest], stderr=subprocess.PIPE, **restore) as process:
            is_writing = stop_while_writing(process)
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            complaint = process.communicate()[1]
        assert sorted(contents()) == sorted(before)
        if is_writing:
            assert (process.returncode, complaint) == (-number, b"")
            assert contents() == before
            return
    pytest.fail("it was never caught writing")
