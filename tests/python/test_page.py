"""`--html`: the data in the page, and in a full run the page itself, in a browser."""

import itertools
import json
import os
import re
import resource
from html.parser import HTMLParser

import numpy as np
import onnx
import pytest
from browser import Browser
from onnx import TensorProto, helper
from support import FULL, ROOT, ingot, make_model, node, sample

DIGITS = ROOT / "examples" / "digits" / "digits.onnx"
PIXELS = "image=" + ",".join(["0.5"] * 64)
TARGETS = ["amd64", "386", "arm64", "ppc64le", "riscv64", "s390x"]
NAMES = [
    "</script><script>window.broken = 1</script>",
    "<!--<script>",
    "\"'`\\ ${x} {{data}} &amp;",
    "line\u2028and\u2029more\nlines \U0001f600",
    "<img src=x onerror='window.broken = 1'>",
    "not UTF-8: \ufffd\ufffd\ufffd",
]
SCALAR_PROGRAM = """version 1
export function @twice(%x: i32) -> i32 {
    %y: i32 = add %x, %x
    return %y
}
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.text = path, [], path.read_text("ascii")
        self.feed(self.text)
        self.functions = {function["name"]: function for function in self.data["functions"]}

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        if self.tags and self.tags[-1][1].get("id") == "data" and text.strip():
            self.data = json.loads(text)

    def lines(self, positions):
        """Each with its text, its value and its node."""
        lines = [self.data["lines"][position] for position in positions]
        return [(text.strip(), value, self.data["origins"][origin]) for text, value, origin in lines]

    def kernel(self, number):
        return self.data["functions"][self.functions["main"]["graph"]["groups"][number]["calls"][0]]


def build_page(folder, model, *flags):
    if isinstance(model, onnx.ModelProto):
        # Protocol buffers take only UTF-8, so the bad bytes go in afterwards.
        content = model.SerializeToString().replace(b"???", b"\xff\xc0\xc3")
        model = folder / "<b>model.onnx"
        model.write_bytes(content)
    ingot("build", model, "-o", folder / "model.o", "--html", folder / "page.html", *flags)
    return Page(folder / "page.html")


def named_model():
    """A chain of equal products, which share one kernel."""
    names = [NAMES[0], *(f"t{i}" for i in range(len(NAMES) - 1)), NAMES[1]]
    nodes = [
        node("MatMul", [names[i], "w"], [names[i + 1]], name=name.replace("\ufffd", "?"))
        for i, name in enumerate(NAMES)
    ]
    weights = np.random.default_rng(0).random((16, 16), np.float32)
    return make_model(nodes, {names[0]: weights}, {"w": weights})


def looping_model():
    x = np.ones((4, 8), np.float32)
    kinds = {"i": (TensorProto.INT64, []), "go": (TensorProto.BOOL, []), "a": (TensorProto.FLOAT, x.shape)}
    inputs = [helper.make_tensor_value_info(name, *kind) for name, kind in kinds.items()]
    outputs = [helper.make_empty_tensor_value_info(name) for name in ("go", "b")]
    body = helper.make_graph([node("Softmax", "a", "b")], "body", inputs, outputs)
    return make_model([node("Loop", ["n", "", "x"], body=body)], {"x": x, "n": np.array(3)})


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "digits.html"
    report = json.loads(ingot("bench", DIGITS, "--profile", "--json", "--html", path).stdout)
    page = Page(path)
    page.report = report
    return page


def test_the_page_refers_to_nothing_else(digits):
    assert not [tag for tag, attributes in digits.tags if {"src", "href"} & set(attributes)]
    assert re.findall(r"\w+://[^\"]*", digits.text) == ["http://www.w3.org/2000/svg"]
    assert not re.search(r"url\(|@import|\{\{", digits.text)


def test_the_graph_has_the_groups_and_the_plan(digits):
    graph = digits.functions["main"]["graph"]
    assert [op for op, _, _ in graph["groups"][0]["members"]] == ["conv", "add", "max"]
    assert [digits.data["origins"][origin][0] for *_, origin in graph["groups"][0]["members"]] == ["Conv"] * 2 + [
        "Relu"
    ]
    assert all(first["writes"] == second["reads"] for first, second in itertools.pairwise(graph["groups"]))
    placed = [tensor for tensor in graph["tensors"] if "offset" in tensor]
    assert max(tensor["offset"] + tensor["bytes"] for tensor in placed) == graph["bytes"] <= digits.data["context"]
    assert [(tensor["first"], tensor["last"]) for tensor in placed] == [(0, 1), (1, 2), (2, 3)]


def test_only_changes_are_kept_and_no_weights(digits):
    for function in digits.data["functions"]:
        assert all(first["lines"] != second["lines"] for first, second in itertools.pairwise(function["texts"]))
    steps = [digits.data["steps"][text["step"]][0] for text in digits.functions["main"]["texts"]]
    assert steps[0] == "import" and "fuse" in steps and "winograd" not in steps
    bias = re.search(r"f32\[16\] = literal \(([^,]+),", ingot("opt", DIGITS).stdout)[1]
    assert bias not in digits.text


def test_a_value_keeps_its_number_down_to_the_assembly(tmp_path):
    page = build_page(tmp_path, DIGITS, "--target", "amd64")
    kernel = page.kernel(0)
    first, last = page.lines(kernel["texts"][0]["lines"]), page.lines(kernel["assembly"])
    instructions = [(value, origin) for text, value, origin in last if "maxps" in text]
    assert instructions and all(origin == ["Relu", "activations"] for _, origin in instructions)
    assert {value for value, _ in instructions} <= {value for text, value, _ in first if "= max" in text}
    # Selection makes new values out of removed ones, which must not pass for those.
    for function in page.data["functions"]:
        origins = {}
        for text in function["texts"]:
            for line, value, origin in page.lines(text["lines"]):
                assert not value or origins.setdefault(value, origin) == origin, line


def test_rules_come_with_their_text_and_counts(digits):
    for name, text in digits.data["rules"]:
        assert re.fullmatch(r"\w+/\w+\.rules:\d+(#\d+)?", name) and "=>" in text
    assert {rule for rule, *_ in digits.data["firings"]} == set(range(len(digits.data["rules"])))
    assert max(count for _, count, *_ in digits.data["firings"]) > 1


def test_the_profile_is_that_of_bench_and_the_code_has_no_marks(digits):
    assert len(digits.data["profile"]) == len(digits.functions["main"]["graph"]["groups"])
    for shown, printed in zip(digits.data["profile"], digits.report["kernels"], strict=True):
        assert shown["nanoseconds"] == pytest.approx(printed["median_ms"] * 1e6, rel=1e-5, abs=1)
        assert shown["summary"] == printed["summary"]
    assert "call_indirect" not in digits.text


@pytest.mark.parametrize("target", sample(TARGETS, 2))
def test_the_output_is_the_same_and_the_page_shows_its_code(tmp_path, target):
    for suffix in ("o", "so", "s"):
        outputs = []
        for flags in ([], ["--html", tmp_path / "page.html"]):
            ingot("build", DIGITS, "--target", target, "--threads", 2, "-o", tmp_path / f"model.{suffix}", *flags)
            outputs.append((tmp_path / f"model.{suffix}").read_bytes())
        assert outputs[0] == outputs[1]
    page = Page(tmp_path / "page.html")
    listing = [line for line in outputs[0].decode().splitlines() if not re.match(r"\t(#|//) ", line)]
    for function in page.data["functions"]:
        code = [page.data["lines"][line][0] for line in function.get("assembly", [])]
        assert not code or "\n".join([f"{function['name']}:", *code]) in "\n".join(listing)


def test_names_stay_text(tmp_path, digits):
    page = build_page(tmp_path, named_model())
    assert page.tags == digits.tags and "<!--" not in page.text
    assert set(NAMES) <= {name for _, name in page.data["origins"][1:]}
    assert page.functions["main"]["graph"]["tensors"][0]["input"] == NAMES[0]
    assert page.data["model"].endswith("<b>model.onnx")


def test_a_loop_leads_to_its_body(tmp_path):
    page = build_page(tmp_path, looping_model())
    groups = page.functions["main"]["graph"]["groups"]
    loop = next(group for group in groups if group["members"][0][0] == "loop")
    assert page.data["functions"][loop["calls"][0]]["graph"]["groups"]


@pytest.mark.parametrize("flags", [[], ["--interpret"], ["--target", "s390x"]])
def test_run_gives_the_same_results(tmp_path, flags):
    with_page = ingot("run", DIGITS, PIXELS, *flags, "--html", tmp_path / "page.html")
    assert with_page.stdout == ingot("run", DIGITS, PIXELS, *flags).stdout
    page = Page(tmp_path / "page.html")
    assert ("graph" in page.functions["main"]) == (flags != ["--interpret"]) and not page.data["profile"]


def test_an_earlier_page_outlasts_a_failure(tmp_path):
    path = tmp_path / "page.html"
    path.write_text("earlier")
    ingot("run", DIGITS, "image=1,2", "--html", path, status=1)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    environment = {key: value for key, value in os.environ.items() if key != "INGOT_FIRED_RULES"}
    refusal = ingot("run", DIGITS, PIXELS, "--html", path, status=1, preexec_fn=limit, env=environment)
    assert "page.html" in refusal.stderr
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


@pytest.mark.skipif(not FULL, reason="only a full run has a browser")
class TestInBrowser:
    @pytest.fixture(scope="class")
    @staticmethod
    def process(tmp_path_factory):
        browser = Browser(tmp_path_factory.mktemp("browser"))
        yield browser
        browser.close()

    @pytest.fixture
    def browser(self, process):
        yield process
        assert not process.complaints()
        assert len(process.seen("Network.requestWillBeSent")) == 1

    @staticmethod
    def visit_all(browser):
        """Gives the titles of the views, having shown each for every function."""
        titles = browser.texts("[role=tab]")
        for title in titles:
            browser.click("[role=tab]", title)
            assert browser.evaluate("""{
                const picker = document.getElementById("function");
                [...picker.options].every(({index}) => {
                    picker.selectedIndex = index;
                    picker.dispatchEvent(new Event("change"));
                    return document.querySelector("main").textContent;
                });
            }""")
        return titles

    def test_a_click_traces_a_value_to_the_assembly(self, browser, digits):
        browser.open(digits.path)
        browser.click("[role=tab]", "Passes")
        browser.click(".line", "= max")
        traced = browser.texts(".line.traced")
        assert len(traced) == len(digits.functions["main"]["texts"]) and all("= max" in line for line in traced)
        assert browser.texts("#trace b") == ["Relu activations"]
        browser.click("#trace .link", "@conv")
        assert any("max" in line for line in browser.texts(".column:last-child .line.related"))
        browser.click(".line", "= max")
        assert any("max" in line for line in browser.texts(".column:last-child .line.traced"))
        browser.click("[role=tab]", "Memory")
        assert browser.texts("rect.related")[0].startswith("f32[1,16,8,8] from Relu")

    def test_the_keyboard_does_the_same(self, browser, digits):
        browser.open(digits.path)
        browser.press("Tab", "ArrowRight")
        assert browser.texts("[role=tab][aria-selected=true]") == ["Passes"]
        for _ in range(50):
            if browser.evaluate("document.activeElement.role") != "listbox":
                browser.press("Tab")
        browser.press(*["ArrowDown"] * 3, "Enter")
        assert browser.texts("#trace b") == ["Conv convolved"]
        browser.press("Escape")
        assert not browser.texts(".traced, .related")
        browser.press("1", "/", *"pooled", "Enter")
        assert browser.texts(".part.related p") == ["MaxPool pooled"]

    def test_every_view_shows_in_light_and_dark(self, browser, digits):
        backgrounds = set()
        for scheme in ("light", "dark"):
            browser.open(digits.path, scheme)
            assert self.visit_all(browser) == ["Graph", "Passes", "Rules", "Assembly", "Memory", "Profile"]
            assert not browser.complaints()
            backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2

    def test_names_stay_text_and_lead_into_a_shared_kernel(self, browser, tmp_path):
        browser.open(build_page(tmp_path, named_model()).path)
        assert browser.texts(".part p") == [f"MatMul {name}" for name in NAMES]
        browser.click(".row:nth-of-type(4) .part button")
        assert browser.texts("#trace b") == [f"MatMul {NAMES[2]}"] and "shared by" in browser.texts("#trace")[0]
        browser.click("#trace .link", "@matmul")
        assert browser.texts(".column:last-child .line.related")
        self.visit_all(browser)
        assert browser.evaluate("[window.broken, document.scripts.length, document.images.length]") == [None, 2, 0]

    def test_other_kinds_of_program(self, browser, tmp_path):
        (tmp_path / "twice.ir").write_text(SCALAR_PROGRAM)
        browser.open(build_page(tmp_path, tmp_path / "twice.ir").path)
        assert self.visit_all(browser) == ["Passes", "Rules", "Assembly"] and not browser.complaints()
        browser.open(build_page(tmp_path, looping_model()).path)
        assert "Memory" in self.visit_all(browser) and not browser.complaints()
        ingot("run", DIGITS, PIXELS, "--interpret", "--html", tmp_path / "page.html")
        browser.open(tmp_path / "page.html")
        assert self.visit_all(browser) == ["Passes", "Rules"]
