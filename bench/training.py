"""Compares a training step with eager PyTorch's, with JAX's jit, and with Ingot's own forward pass, on one thread.

    python bench/training.py [MODEL...]

The models are those of bench/training_models.py, with cross-entropy and Adam. docs/performance.md gives the method.
"""

import argparse
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from compare import BENCH, Failure, Worker, command, describe_machine
from training_models import MODELS, export, make_batch
from training_worker import TARGET
from worker import Task

PEERS = ["pytorch", "jax"]
CHECKED_STEPS = 5  # the loss of the last depends on all gradients and updates before
TOLERANCE = 1e-3


def build(ingot: Path, model: Path, stem: str, *flags: str) -> Path:
    target, library = model.with_name(f"{stem}.o"), model.with_name(f"{stem}.so")
    command(ingot, "build", model, "-o", target, "--name", "model", "--cpu", "native", *flags)
    command("cc", "-shared", target, "-o", library)
    return library


def measure(arguments: argparse.Namespace, name: str, scratch: Path) -> dict[str, float]:
    """The seconds of each runtime's call."""
    model = scratch / f"{name}.onnx"
    export(name, model)
    x, labels = make_batch(name)
    models = dict.fromkeys(PEERS, model) | {
        "ingot": build(arguments.ingot, model, "step", "--train", "adam", "--loss", "cross-entropy"),
        "forward": build(arguments.ingot, model, "forward"),
    }
    with ExitStack() as stack:
        workers, outputs = {}, {}
        for runtime, path in models.items():
            workers[runtime] = Worker("training_worker")
            stack.callback(workers[runtime].close)
            task = Task(runtime, path, {"x": x.numpy(), TARGET: labels.numpy()}, 1, CHECKED_STEPS)
            outputs[runtime] = workers[runtime].ask(task).outputs
        for runtime in "ingot", "jax":
            loss, expected = outputs[runtime]["loss"], outputs["pytorch"]["loss"]
            if not abs(loss - expected) <= TOLERANCE * expected:
                raise Failure("wrong result", f"{runtime} has the loss {loss}, and PyTorch {expected}")
        rounds = [
            {runtime: worker.ask(arguments.round_seconds) for runtime, worker in workers.items()}
            for _ in range(arguments.rounds)
        ]
    return {runtime: min(times[runtime] for times in rounds) for runtime in models}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", metavar="MODEL", help=f"of {', '.join(MODELS)} (default all)")
    parser.add_argument("--ingot", type=Path, default=BENCH.parent / "build" / "ingot")
    parser.add_argument("--rounds", type=int, default=7, help="turns of each runtime (default 7)")
    parser.add_argument("--round-seconds", type=float, default=0.08, help="the length of a turn (default 0.08)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.models if name not in MODELS]:
        parser.error(f"no model is named {unknown[0]}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    print(f"{describe_machine(1)}\n")
    print("| Model | Step | PyTorch / step | JAX / step | Step / forward pass |\n| --- | ---: | ---: | ---: | ---: |")
    for name in arguments.models or MODELS:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                seconds = measure(arguments, name, Path(scratch))
            except Failure as failure:
                sys.exit(f"{name}: {': '.join(failure.args)}")
        step = seconds["ingot"]
        ratios = [*(seconds[peer] / step for peer in PEERS), step / seconds["forward"]]
        print(f"| {name} | {1e3 * step:.2f} ms | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |", flush=True)


if __name__ == "__main__":
    main()
