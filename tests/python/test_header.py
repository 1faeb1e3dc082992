"""The generated header, the description, and the API's own header, as C and C++ compilers see them."""

import json
import re

import numpy as np
import onnx
import pytest
from support import ROOT, command, ingot, make_model, node

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
STANDARD_HEADERS = ["complex.h", "errno.h", "iso646.h", "math.h", "signal.h", "stdio.h", "stdlib.h", "sys/stat.h"]
NAMES = [
    "class",
    "int",
    "errno",
    "EOF",
    "linux",
    "int32_t",
    "context",
    "9",
    "名😀",
    "a.b",
    "a/b",
    "A_b",
    "a_b_2",
    "__x",
]
NAMES += ['*/\n#error "', "/* ??/", "back\\", "%s%n", "\u202e", "n" * 5000]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_valid(header):
    included = [word for name in [*STANDARD_HEADERS, header, header] for word in ("-include", name)]
    for compiler, language, standard in [("cc", "c", "c99"), ("cc", "c", "gnu11"), ("c++", "c++", "gnu++20")]:
        command(compiler, "-fsyntax-only", *STRICT, f"-std={standard}", "-x", language, *included, "/dev/null")


def run_c(tmp_path, source, *more):
    (tmp_path / "main.c").write_text("#include <stdio.h>\n" + source)
    command("cc", *STRICT, "main.c", *more, "-o", "main")
    return command("./main").stdout


def test_api_header():
    assert_valid(ROOT / "include" / "ingot.h")


def test_prefix_meets_no_system_macro():
    onnx.save(make_model([node("Neg", "x")], {"x": np.zeros(1, np.float32)}), "m.onnx")
    ingot("build", "m.onnx", "-o", "x.o")
    command("cc", "-fsyntax-only", *STRICT, "-include", "unistd.h", "-x", "c", "x.h")  # it defines X_OK


def test_any_name_stays_text(tmp_path):
    inputs = {name: np.zeros(1, np.float32) for name in NAMES}
    onnx.save(make_model([node("Concat", NAMES, axis=0)], inputs), "m.onnx")
    ingot("build", "m.onnx", "-o", "m.o")
    assert_valid("m.h")
    parameters = re.findall(r"const float \*(\w+)", (tmp_path / "m.h").read_text(encoding="ascii"))
    assert parameters[:2] == ["class_input", "int_input"]
    assert parameters[6:13] == ["context_2", "input_9", "input", "a_b", "a_b_2", "a_b_3", "a_b_2_2"]
    described = json.loads(run_c(tmp_path, '#include "m.h"\nint main(void) { puts(m_describe()); }', "m.o"))
    assert [port["name"] for port in described["entries"][0]["inputs"]] == NAMES


def test_two_models_in_one_program(tmp_path):
    onnx.save(make_model([node("Neg", "x")], {"x": np.zeros((2, 3), np.int64)}), "a.onnx")
    onnx.save(make_model([node("Relu", "x")], {"x": np.zeros((), np.float32)}), "b.onnx")
    ingot("build", "a.onnx", "-o", "2-way.v1.o")
    ingot("build", "b.onnx", "-o", "b.o", "--name", "Relu")
    source = """#include "2-way.v1.h"
        #include "b.h"
        _Static_assert(_Alignof(Relu_context) <= _Alignof(max_align_t), "malloc is enough");
        _Static_assert(RELU_X_RANK == 0 && RELU_X_COUNT == 1 && RELU_STACK_BYTES > 0, "macros");
        static model_2_way_v1_context a;
        static Relu_context b;
        int main(void) {
            int64_t x[MODEL_2_WAY_V1_X_COUNT] = {1, 2, 3, 4, 5, 6}, y[6], shape[] = MODEL_2_WAY_V1_Y_SHAPE;
            float in = 2.5f, out;
            if (model_2_way_v1_init(&a) || model_2_way_v1_run(&a, x, y)) return 1;
            if (Relu_init(&b) != RELU_STATUS_OK || Relu_run(&b, &in, &out) || Relu_context_size() != sizeof b) return 1;
            printf("%d %d %g\\n%s", (int)y[5], (int)shape[1], out, Relu_describe());
        }"""
    numbers, description = run_c(tmp_path, source, "2-way.v1.o", "b.o").splitlines()
    assert numbers == "-6 3 2.5"
    x, y = ({"name": name, "type": "float32", "shape": []} for name in "xy")
    assert json.loads(description)["entries"] == [{"name": "run", "symbol": "Relu_run", "inputs": [x], "outputs": [y]}]


def test_prototypes_for_ir_text(tmp_path):
    (tmp_path / "f.ir").write_text("""
        export data @table = u8 (7, 8)
        export function @scale(%p: ptr, %double: f64) -> f64 {
            %x: f64 = load %p
            %y = mul %x, %double
            return %y
        }
        export function @"not C */"() {
            return
        }""")
    ingot("build", "f.ir", "-o", "f.o")
    assert_valid("f.h")
    assert "double scale(void *p, double double_argument);" in (tmp_path / "f.h").read_text()
    source = '#include "f.h"\nint main(void) { double x = 1.5; printf("%g", scale(&x, table[1])); }'
    assert run_c(tmp_path, source, "f.o") == "12"


def counts(tmp_path):
    return {name: int(n) for name, n in re.findall(r"#define M_(\w+)_COUNT (\d+)", (tmp_path / "m.h").read_text())}


def save_trainable(sizes):
    inputs = {name: np.zeros(size, np.float32) for name, size in sizes.items()}
    nodes = [node("Concat", list(sizes), "all", axis=0), node("Mul", "all w")]
    onnx.save(make_model(nodes, inputs, {"w": np.float32([2])}), "m.onnx")


def test_macros_of_a_run_and_a_step_stay_apart(tmp_path):
    save_trainable({"x": 2, "step_x": 3, "x_2": 4, "step_loss": 5, "same": 6, "step_same": 6})
    ingot("build", "m.onnx", "-o", "m.o", "--train", "sgd", "--loss", "mse")
    assert_valid("m.h")
    found = counts(tmp_path)
    assert [found[name] for name in ("STEP_X", "STEP_X_2", "STEP_X_3", "STEP_STEP_X")] == [2, 4, 3, 3]
    assert [found[name] for name in ("STEP_LOSS", "STEP_LOSS_2", "STEP_SAME")] == [1, 5, 6]
    assert "STEP_SAME_2" not in found


@pytest.mark.parametrize("flags", ["--train sgd --loss mse", "--grad y --wrt x"])
def test_inputs_named_like_what_the_header_adds(flags):
    names = "x seed_y grad_x target_y loss step_learning_rate stack saved status_ok pool parallel_for m_context m_task"
    save_trainable({name: size for size, name in enumerate(names.split(), 2)})
    ingot("build", "m.onnx", "-o", "m.o", "--threads", "2", *flags.split())
    assert_valid("m.h")


def test_ir_text_beside_a_model(tmp_path):
    def entry(name, port, kind):
        return f"export function @{name}(%{port}: {kind}) -> {kind} {{\n%y = neg %{port}\nreturn %y\n}}\n"

    taken = ["m_task", "M_STATUS_OK", "M_STACK_BYTES", "M_RUN_X_RANK", "INGOT_GENERATED_m_H"]
    text = "type $context = {m_context: i32}\nexport function @f(%p: $context) {\nreturn\n}\n"
    text += entry("main", "x", "f32[2]") + entry("a", "b_x", "f32[3]") + entry("a_b", "x", "f32[4]")
    (tmp_path / "m.ir").write_text(text + "".join(entry(name, "x", "i32") for name in taken))
    ingot("build", "m.ir", "-o", "m.o", "--threads", "2")
    assert_valid("m.h")
    header, found = (tmp_path / "m.h").read_text(), counts(tmp_path)
    assert (found["RUN_A_B_X"], found["RUN_A_B_X_2"]) == (4, 3)
    assert "int32_t m_context;\n} m_context_2;" in header
    assert sorted(re.findall(r'also exports "(\w+)"', header)) == sorted(taken)
