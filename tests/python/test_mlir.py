"""MLIR text as editors save it, and text that is wrong."""

from pathlib import Path

import pytest
from support import ingot


def opt(tmp_path, text, name="model.mlir"):
    (tmp_path / name).write_bytes(text.encode())
    return ingot("opt", name, cwd=tmp_path, status=None)


def function(line):
    return f"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{\n{line}\nreturn %y : tensor<2xf32>\n}}\n"


def constant(value):
    return function(f"%y = arith.constant {value}")


NEGATE = function('%y = "tf.Neg"(%x) : (tensor<2xf32>) -> tensor<2xf32>')


@pytest.mark.parametrize("start", ["", "\ufeff", "// é\n", "#a = 1\n", "!a = f32\n", '#loc = loc("a")\n'])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_known_by_content(tmp_path, start, line_end):
    result = opt(tmp_path, (start + NEGATE).replace("\n", line_end), "model")
    assert "neg %x" in result.stdout, result.stderr


REFUSALS = {
    "2:21: this constant's elements are not written out": constant("dense_resource<__elided__> : tensor<2xf32>"),
    "2:27: this list has 3 items, but its type says 2": constant("dense<[1.0, 2.0, 3.0]> : tensor<2xf32>"),
    "2:27: these 3 bytes are not 2 elements": constant('dense<"0x000000"> : tensor<2xf32>'),
    "2:27: '256' does not fit in u8": constant("dense<256> : tensor<2xui8>"),
    "2:27: the shape of these elements is unknown": constant("dense<1.0> : tensor<?xf32>"),
    "2:41: this size is too large": constant("dense<1.0> : tensor<99999999999999999999xf32>"),
    "2:119: this is nested more than 100 deep": constant("[" * 100_000),
    "2:21: '#a' is not defined": constant("#a"),
    "2:6: 'stablehlo.negate' is not an operation of TensorFlow's": function("%y = stablehlo.negate %x : tensor<2xf32>"),
    "2:11: the function @f is not defined": function("%y = call @f(%x) : (tensor<2xf32>) -> tensor<2xf32>"),
    "2:15: '%z' is not defined": NEGATE.replace('"(%x)', '"(%z)'),
    "2:15: '%x' has no result 1": NEGATE.replace('"(%x)', '"(%x#1)'),
    "2:1: '%x' is defined twice": NEGATE.replace("%y =", "%x ="),
    "2:8: this operation has 2 results, but types for 1": NEGATE.replace("%y =", "%y:2 ="),
    "3:1: a region may have only one block": NEGATE.replace("return", "^bb1: return"),
    "4:1: expected an operation, found the end of the file": NEGATE[:-2],
    "5:1: either @f or @g could be the entry": NEGATE.replace("main", "f") + NEGATE.replace("main", "g"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusal_gives_line_and_column(tmp_path, message):
    result = opt(tmp_path, REFUSALS[message])
    assert result.returncode == 1
    assert result.stderr.startswith(f"ingot: model.mlir:{message}")


@pytest.mark.parametrize(
    "line",
    [
        '%r:3 = "tf.UniqueWithCounts"(%c) : (tensor<2xi64>) -> (tensor<2xi64>, tensor<2xi64>, tensor<2xi64>)',
        '%r:2 = "tf.ConcatOffset"(%a, %c, %c) : (tensor<i32>, tensor<2xi64>, tensor<2xi64>)'
        " -> (tensor<2xi64>, tensor<2xi64>)",
    ],
)
def test_a_result_has_the_type_that_the_text_gives(tmp_path: Path, line: str) -> None:
    text = f"""func.func @main() -> tensor<2xi64> {{
        %a = arith.constant dense<0> : tensor<i32>
        %c = arith.constant dense<[3, 4]> : tensor<2xi64>
        {line}
        return %r#1 : tensor<2xi64>
    }}"""
    printed = opt(tmp_path, text).stdout
    assert "i64[2]" in printed and "i32[2]" not in printed


def test_an_unsupported_write_is_not_skipped(tmp_path: Path) -> None:
    handle = "tensor<!tf_type.resource<tensor<i32>>>"
    text = f"""func.func @main(%v: {handle}) -> tensor<i32> {{
        %old = "tf.ResourceCountUpTo"(%v) {{limit = 9 : i64}} : ({handle}) -> tensor<i32>
        %new = "tf.ReadVariableOp"(%v) : ({handle}) -> tensor<i32>
        return %new : tensor<i32>
    }}"""
    assert "ResourceCountUpTo" in opt(tmp_path, text).stderr
