"""Ingot as others get it: installed or unpacked from its Debian package, and used from outside the checkout.
INGOT_BUILD names the build folder, by default the one that holds the program."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import FULL, INGOT, ROOT, code_blocks, command, ingot, make_model, node, unpack
from toolchain import HOST, KNOWN

BUILD = Path(os.environ.get("INGOT_BUILD", INGOT.parent)).resolve()
DIGITS = ROOT / "examples" / "digits"
LEVELS = {toolchain.target: toolchain for toolchain in KNOWN if toolchain.emulator and toolchain.target != HOST.target}
GENERATORS = ["Ninja", "Unix Makefiles"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    folder = tmp_path_factory.mktemp("install")
    command("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture
def examples(tmp_path):
    left_out = shutil.ignore_patterns("build", "target")
    return shutil.copytree(ROOT / "examples", tmp_path / "my examples", ignore=left_out)


def library(prefix, name):
    return next(prefix.rglob(name))


def block(page, language):
    return code_blocks(page, language)[0]


def configure(prefix, folder, *settings, generator="Ninja", status=0):
    words = ("cmake", "-G", generator, "-S", folder, "-B", folder / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    return command(*words, *settings, status=status)


def build(folder):
    """The names of the models that were compiled."""
    return sorted(re.findall(r"Compiling the model (.*) for", command("cmake", "--build", folder / "build").stdout))


def write_project(folder, text):
    folder.mkdir(exist_ok=True)
    start = "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(Ingot REQUIRED)\n"
    (folder / "CMakeLists.txt").write_text(start + text)


def save_sum(path, weight):
    """A model that adds a weight, from a side file, to its input."""
    model = make_model([node("Add", "x w")], {"x": np.zeros(1, np.float32)}, {"w": np.float32([weight])})
    (path.parent / "the weights").unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=True, location="the weights", size_threshold=0)


@pytest.mark.parametrize(("name", "table"), [("libingot.so", "--dynamic"), ("libingot.a", "--extern-only")])
def test_a_library_defines_exactly_the_functions_of_the_header(prefix, name, table):
    header = command("cc", "-E", "-P", prefix / "include" / "ingot.h").stdout
    declarations = [text for text in header.split(";") if "typedef" not in text]
    declared = set(re.findall(r"\b(ingot_\w+)\(", "".join(declarations)))
    symbols = command("nm", table, "--defined-only", library(prefix, name)).stdout
    assert "ingot_compile" in declared
    assert set(re.findall(r"^\w+ \w (.*)", symbols, re.MULTILINE)) == declared


def write_api_program(folder):
    """The manual's program, with names of its own that the library uses inside."""
    names = "int build, interpret, session_create, arena_allocate;\n"
    (folder / "main.c").write_text(block(ROOT / "docs" / "c-api.md", "c") + names)


def check_api_program(program, is_dynamic, **options):
    assert ("[libingot.so.0]" in command("readelf", "-d", program).stdout) == is_dynamic
    expected = ingot("run", DIGITS / "digits.onnx", "image=" + ",".join("0" * 64)).stdout
    score = float(command(program, cwd=DIGITS, **options).stdout)
    assert score == pytest.approx(float(re.search(r"\d\.\d+(e-\d+)?", expected)[0]), rel=1e-3)


@pytest.mark.parametrize("static", [False, True])
def test_a_program_links_by_pkg_config(prefix, tmp_path, static):
    write_api_program(tmp_path)
    folder = library(prefix, "libingot.so").parent
    env = os.environ | {"PKG_CONFIG_PATH": str(folder / "pkgconfig"), "LD_LIBRARY_PATH": str(folder)}
    flags = command("pkg-config", "--cflags", "--libs", *["--static"] * static, "ingot", env=env).stdout
    command("cc", "main.c", *["-static"] * static, *shlex.split(flags), "-o", "main", cwd=tmp_path)
    check_api_program(tmp_path / "main", not static, env=env)
    assert ingot("--version").stdout == "ingot " + command("pkg-config", "--modversion", "ingot", env=env).stdout


def test_a_program_links_by_cmake(prefix, tmp_path):
    write_api_program(tmp_path)
    write_project(
        tmp_path,
        """foreach(name ingot ingot_static)
             add_executable(${name} main.c)
             target_link_libraries(${name} Ingot::${name})
           endforeach()
           find_package(Ingot 99 QUIET)
           message(STATUS "too new: ${Ingot_FOUND}")""",
    )
    for name in ("bin", "lib"):  # as in the root of a system that has merged them into /usr
        (tmp_path / name).symlink_to(prefix / name)
    assert "too new: 0" in configure(tmp_path, tmp_path).stdout
    build(tmp_path)
    check_api_program(tmp_path / "build" / "ingot", True)
    check_api_program(tmp_path / "build" / "ingot_static", False)


def test_the_manual_page_has_every_command_and_flag(prefix):
    page = command("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", prefix / "share/man/man1/ingot.1")
    assert not page.stderr
    text = " ".join(page.stdout.split())
    names = re.findall(r"^  ingot ([a-z]+)", ingot("--help").stdout, re.MULTILINE)
    assert "build" in names
    for name in names:
        assert f"ingot {name}" in text
        for line in re.findall(r"^  -.*", ingot(name, "--help").stdout, re.MULTILINE):
            assert " ".join(line.split()) in text


def test_the_debian_package(tmp_path, examples):
    command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("ingot_*.deb")
    command("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root" / "usr"
    assert re.match(r"libc6 \(>= ", command("dpkg-deb", "--field", package, "Depends").stdout)
    assert command("zcat", prefix / "share/man/man1/ingot.1.gz").stdout == ingot("--man").stdout
    image = np.loadtxt(DIGITS / "three.txt", np.float32).reshape(1, 1, 8, 8) / 16
    np.save(tmp_path / "image.npy", image)
    command(prefix / "bin/ingot", "run", "digits/digits.onnx", "../image.npy", "--save", "../out.npz", cwd=examples)
    assert np.load(tmp_path / "out.npz")["scores"].argmax() == 3
    configure(prefix, examples / "digits")
    build(examples / "digits")
    assert "This is a 3 " in command(examples / "digits/build/classify").stdout


# Go and Rust take too long to install for the sampled run.
@pytest.mark.parametrize("name", ["cpp", "two-models", *["go", "rust"] * FULL])
def test_an_example_works_as_its_readme_says(prefix, examples, name):
    env = os.environ | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}
    result = command("sh", "-ec", block(examples / name / "README.md", "sh"), cwd=examples / name, env=env)
    assert result.stdout.endswith("This is a 3\n")
    assert "warning" not in result.stderr.lower()


@pytest.mark.parametrize("target", list(LEVELS) if FULL else [name for name in ("arm64", "386") if name in LEVELS])
def test_cross_compiling(prefix, examples, target):
    toolchain, folder = LEVELS[target], examples / "digits"
    compiler = toolchain.compiler[0]
    settings = [f"-DCMAKE_C_COMPILER={compiler}"]
    if target != "386":  # which shows that the compiler alone is enough
        (folder / "toolchain.cmake").write_text(
            f"""set(CMAKE_SYSTEM_NAME Linux)
                set(CMAKE_SYSTEM_PROCESSOR {compiler.split("-")[0]})
                set(CMAKE_C_COMPILER {compiler})
                set(CMAKE_FIND_ROOT_PATH /usr/{compiler.removesuffix("-gcc")})
                set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)"""
        )
        settings = ["-DCMAKE_TOOLCHAIN_FILE=toolchain.cmake", f"-DIngot_DIR={prefix}/lib/cmake/Ingot"]
    configure(prefix, folder, *settings)
    build(folder)
    assert "This is a 3 " in command(*toolchain.emulator, folder / "build" / "classify").stdout


def test_another_program_can_stand_in_for_the_packages(prefix, examples):
    program = shutil.copy(prefix / "bin" / "ingot", examples / "other")
    configure(prefix, examples / "digits", f"-DIngot_EXECUTABLE={program}")
    assert build(examples / "digits") == ["digits"]
    program.touch()
    assert build(examples / "digits") == ["digits"]


def test_a_bare_metal_library_gets_its_toolchains_abi(prefix, tmp_path):
    write_project(tmp_path, f'add_library(model STATIC)\ningot_add_model(model "{DIGITS}/digits.onnx")')
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": next(each.compiler[0] for each in KNOWN if each.target == "riscv64"),
        "C_FLAGS": "-march=rv64imac -mabi=lp64 -ffreestanding",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    assert not configure(prefix, tmp_path, *(f"-DCMAKE_{key}={value}" for key, value in settings.items())).stderr
    build(tmp_path)
    assert "soft-float ABI" in command("readelf", "-h", tmp_path / "build" / "libmodel.a").stdout


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_model_is_compiled_again_when_anything_that_it_reads_changes(prefix, tmp_path, generator):
    folder = tmp_path / "a projéct"
    write_project(
        folder,
        """add_executable(app main.c)
           add_library(models STATIC)
           target_link_libraries(app models)
           ingot_add_model(models "epoch=3 sum.onnx" NAME sum CPU native FLAGS --const "x=the input.npy" ${MORE})
           add_subdirectory(saved)""",
    )
    unpack("tensorflow/saved_models.tar.xz", folder / "saved")
    (folder / "saved" / "CMakeLists.txt").write_text("ingot_add_model(app module/ FLAGS --shape a=1x3 --shape b=1x3)")
    (folder / "main.c").write_text(
        """#include "module.h"
           #include "sum.h"
           #include <stdio.h>
           int main(void) {
               static sum_context context;
               float y;
               return !module_describe() || sum_init(&context) || sum_run(&context, &y) || printf("%g", y) < 0;
           }"""
    )

    def check(compiled, answer):
        assert build(folder) == compiled
        assert command(folder / "build" / "app").stdout == answer

    save_sum(folder / "epoch=3 sum.onnx", 1)
    np.save(folder / "the input.npy", np.float32([10]))
    configure(prefix, folder, generator=generator)
    check(["module", "sum"], "11")
    check([], "11")
    save_sum(folder / "epoch=3 sum.onnx", 2)
    check(["sum"], "12")
    np.float32([3]).tofile(folder / "the weights")
    check(["sum"], "13")
    np.save(folder / "the input.npy", np.float32([20]))
    (folder / "saved/module/variables/variables.data-00000-of-00001").touch()
    check(["module", "sum"], "23")
    configure(prefix, folder, "-DMORE=--fp;strict", generator=generator)
    check(["sum"], "23")
    assert "--fp strict" in (folder / "build" / "models.ingot" / "sum.h").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ingot_add_model(app a/m.onnx)\ningot_add_model(app b/m.tflite)", "already has a model named 'm'"),
        ("ingot_add_model(app m.onnx --fp strict)", "unexpected '--fp;strict'"),
        ("add_library(none INTERFACE)\ningot_add_model(none m.onnx)", "none cannot hold an object file"),
        ("set(CMAKE_C_FLAGS -U__ELF__)\ningot_add_model(app m.onnx)", "Ingot has no code generator"),
    ],
)
def test_misuse_is_refused(prefix, tmp_path, text, message):
    write_project(tmp_path, f"add_executable(app)\n{text}")
    assert message in " ".join(configure(prefix, tmp_path, status=1).stderr.split())


def test_the_manuals_makefile(prefix, tmp_path):
    folder = tmp_path / "a #1 $folder: here"
    folder.mkdir()
    (folder / "Makefile").write_text(block(ROOT / "docs" / "installing.md", "make"))
    save_sum(folder / "sum.onnx", 1)
    options = {"cwd": folder, "env": os.environ | {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}"}}
    command("make", "sum.o", **options)
    command("make", "--question", "sum.o", **options)
    os.utime(folder / "the weights", (0, (folder / "sum.o").stat().st_mtime + 0.001))
    command("make", "--question", "sum.o", status=1, **options)


def test_a_depfile_refuses_a_name_that_would_break_its_rule(tmp_path):
    model = shutil.copy(DIGITS / "digits.onnx", tmp_path / "two\nlines.onnx")
    result = ingot("build", model, "-o", "m.o", "--depfile", "m.d", cwd=tmp_path, status=1)
    assert "cannot name the file" in result.stderr
    assert not list(tmp_path.glob("m.*"))
