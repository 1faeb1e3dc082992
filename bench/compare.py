"""Compares Ingot with ONNX Runtime, OpenVINO and LiteRT, and its compile time with IREE's.

    python bench/compare.py FOLDER... --output results

A FOLDER has a model and inputs.npz, or is a folder of such folders. The tables are printed; results.md, results.svg
and results.json are written too if --output asks. docs/performance.md gives the method.
"""

import argparse
import json
import os
import pickle
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import perf_counter
from typing import Any

from cases import Case, read_case
from report import MEASURES, Figures, Results, chart, tables
from worker import Start, Task, send

BENCH = Path(__file__).resolve().parent
PEERS = ["onnxruntime", "openvino", "litert"]
PEER_SLACK = 10  # a peer's tolerance over Ingot's, so that mere rounding never takes a peer out of the comparison
IREE_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


class Failure(Exception):
    """A runtime has no figure for a model. The arguments are a few words for the table, and the cause."""


def command(*words: object) -> str:
    try:
        result = subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Failure("cannot run", str(error)) from None
    if result.returncode:
        raise Failure("cannot run", result.stderr or f"status {result.returncode}")
    return result.stdout


class Worker:
    """A runtime's process. It is stopped between its turns, so that its spinning threads cannot slow another's."""

    def __init__(self, module: str = "worker") -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-c", f"import {module}; {module}.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Unbound, two spinning OpenMP threads can wake on one core, and then wait a time slice at every barrier.
            env=os.environ | {"OMP_PROC_BIND": "true", "PYTHONPATH": str(BENCH), "OPENBLAS_NUM_THREADS": "1"},
        )

    def ask(self, message: Task | float) -> Any:
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        try:
            send(self.process.stdin, message)
            answer = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            raise Failure("cannot run", f"its process ended with status {self.process.wait()}") from None
        self.process.send_signal(signal.SIGSTOP)
        if isinstance(answer, str):
            raise Failure("cannot run", answer)
        return answer

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Contest:
    """All runtimes on one model."""

    def __init__(self, arguments: argparse.Namespace, results: Results, folder: Path, scratch: Path, stopwatch: Path):
        self.arguments, self.results, self.folder, self.scratch = arguments, results, folder, scratch
        self.stopwatch = stopwatch
        self.case: Case = read_case(folder, scratch)
        self.figures: dict[str, Figures] = results.models.setdefault(self.case.name, {})
        self.workers: dict[str, Worker] = {}

    def record(self, runtime: str, **values: float) -> None:
        """Keeps the least of each measure."""
        known = self.figures.setdefault(runtime, Figures()).values
        for measure, value in values.items():
            known[measure] = min(value, known.get(measure, value))

    @contextmanager
    def attempt(self, runtime: str) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            self.figures[runtime] = Figures(failure=failure.args[0], note=failure.args[1])
            self.dismiss(runtime)

    def dismiss(self, runtime: str) -> None:
        if runtime in self.workers:
            self.workers.pop(runtime).close()

    def time_ingot(self, *words: object) -> tuple[float, float]:
        threads = ["--threads", self.arguments.threads] if self.arguments.threads > 1 else []
        flags = [*self.case.flags, "--cpu", "native", *threads, *shlex.split(self.arguments.flags)]
        seconds, peak = command(self.stopwatch, self.arguments.ingot, *words, *flags).split()[-2:]
        return float(seconds), float(peak)

    def build(self) -> Path:
        """Times Ingot's commands, and returns the object as a library that a worker can load."""
        target, library = self.scratch / "model.o", self.scratch / "model.so"
        target.unlink(missing_ok=True)
        seconds, peak = self.time_ingot("build", self.case.model, "-o", target)
        self.record("ingot", load=seconds, size=target.stat().st_size)
        self.record("ingot build", memory=peak)
        if "first" in self.arguments.measures:
            seconds, _ = self.time_ingot("run", self.case.model, self.folder / "inputs.npz", "--save", os.devnull)
            self.record("ingot", first=seconds)
        if not library.exists():
            source = ["-O2", "-fPIC", "-fopenmp", f"-I{BENCH.parent / 'include'}", BENCH.parent / "src/cli/threads.c"]
            command("cc", "-shared", target, *(source if self.arguments.threads > 1 else []), "-o", library)
        return library

    def launch(self, runtime: str, model: Path, slack: float) -> Start:
        self.dismiss(runtime)
        self.workers[runtime] = Worker()
        task = Task(runtime, model, self.case.inputs, self.arguments.threads, self.case.calls)
        start: Start = self.workers[runtime].ask(task)
        if cause := self.case.disagreement(start.outputs, slack):
            raise Failure("wrong result", cause)
        self.record(runtime, memory=start.memory)
        return start

    def start_peer(self, peer: str) -> None:
        """On the first variant of the model that it gets right."""
        for note, model in self.case.variants.items():
            try:
                start = self.launch(peer, model, PEER_SLACK)
            except Failure:
                if model == self.case.model:
                    raise
                continue
            model_bytes = sum(path.stat().st_size for path in self.case.model.parent.glob(f"{self.case.model.name}*"))
            self.record(peer, load=start.load, first=start.first, size=model_bytes + start.library_bytes)
            self.results.versions[peer], self.figures[peer].note = start.version, note
            return

    def compile_with_iree(self) -> None:
        tools, text = Path(sys.executable).parent, self.scratch / "model.mlir"
        command(tools / "iree-import-onnx", next(iter(self.case.variants.values())), "--opset-version", 17, "-o", text)
        self.results.versions["iree"] = command(tools / "iree-compile", "--version").split("version ")[1].split()[0]
        start = perf_counter()
        command(tools / "iree-compile", text, *IREE_FLAGS, "-o", self.scratch / "model.vmfb")
        self.record("iree", load=perf_counter() - start)

    def run(self) -> None:
        arguments = self.arguments
        runtimes = ["ingot", *(peer for peer in arguments.peers if peer in self.case.peers)]
        starts = arguments.starts if {"load", "first"} & set(arguments.measures) else 1
        with ExitStack() as stack:
            for runtime in runtimes:
                stack.callback(self.dismiss, runtime)
            for turn in range(starts):
                for runtime in list(self.workers) if turn else runtimes:
                    with self.attempt(runtime):
                        if runtime == "ingot":
                            self.launch(runtime, self.build(), 1)
                        else:
                            self.start_peer(runtime)
            for _ in range(arguments.rounds if "latency" in arguments.measures else 0):
                for runtime, worker in list(self.workers.items()):
                    with self.attempt(runtime):
                        self.record(runtime, latency=worker.ask(arguments.round_seconds))
        if self.case.name in arguments.iree:
            with self.attempt("iree"):
                self.compile_with_iree()


def model_folders(folder: Path) -> list[Path]:
    return [folder] if (folder / "inputs.npz").exists() else sorted(path.parent for path in folder.glob("*/inputs.npz"))


def describe_machine(threads: int) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), os.uname().machine)
    return f"{name}, {threads} thread{'s' * (threads > 1)}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--ingot", type=Path, default=BENCH.parent / "build" / "ingot")
    parser.add_argument("--flags", default="", help="further flags for Ingot, as in --flags='--fp strict'")
    parser.add_argument("--threads", type=int, default=1, help="for every runtime (default 1)")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--measures", nargs="+", choices=list(MEASURES), default=list(MEASURES))
    parser.add_argument("--iree", nargs="+", default=[], metavar="NAME", help="the models that IREE compiles too")
    parser.add_argument("--skip", nargs="+", default=[], metavar="NAME", help="models to leave out")
    parser.add_argument("--starts", type=int, default=2, help="fresh processes for the load times (default 2)")
    parser.add_argument("--rounds", type=int, default=7, help="turns of each runtime for latency (default 7)")
    parser.add_argument("--round-seconds", type=float, default=0.08, help="the length of a turn (default 0.08)")
    parser.add_argument("--output", type=Path, metavar="STEM", help="write STEM.md, STEM.svg and STEM.json")
    arguments = parser.parse_args()
    if min(arguments.threads, arguments.starts, arguments.rounds) < 1:
        parser.error("--threads, --starts and --rounds must be at least 1")
    for folder in arguments.folders:
        if not model_folders(folder):
            parser.error(f"{folder} has no inputs.npz, nor has any folder in it")
    arguments.folders = [found for folder in arguments.folders for found in model_folders(folder)]
    names = [folder.resolve().name for folder in arguments.folders]
    if len(set(names)) < len(names):
        parser.error("two models have the same name")
    if unknown := sorted({*arguments.iree, *arguments.skip} - set(names)):
        parser.error(f"no model is named {unknown[0]}")
    arguments.folders = [folder for folder in arguments.folders if folder.resolve().name not in arguments.skip]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as tools:
        stopwatch = Path(tools) / "measure"
        try:
            command("cc", "-O2", BENCH / "measure.c", "-o", stopwatch)
            version = command(arguments.ingot, "--version").split()[1]
        except Failure as failure:
            sys.exit(f"{failure.args[1]}\nThe comparison needs a C compiler, and Ingot built or named by --ingot.")
        results = Results(describe_machine(arguments.threads), arguments.measures, {"ingot": version})
        for number, folder in enumerate(arguments.folders, 1):
            print(f"[{number}/{len(arguments.folders)}] {folder}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as scratch:
                Contest(arguments, results, folder, Path(scratch), stopwatch).run()
    print(tables(results), end="")
    if arguments.output:
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        raw = json.dumps(results, default=vars, indent=1) + "\n"
        files = {"md": tables(results), "json": raw} | (
            {"svg": chart(results)} if "latency" in results.measures else {}
        )
        for suffix, text in files.items():
            Path(f"{arguments.output}.{suffix}").write_text(text, encoding="utf-8")
    return 1 if any(figures["ingot"].failure for figures in results.models.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
