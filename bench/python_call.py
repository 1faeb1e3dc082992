"""What a call from Python adds to the time of the C function, on the digits model. Needs the `ingot` package."""

import argparse
import json
import subprocess
import timeit
from pathlib import Path

import numpy as np
import onnxruntime

import ingot

MODEL = Path(__file__).resolve().parents[1] / "examples" / "digits" / "digits.onnx"
CALLS = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", default="ingot", help="the command, which times the C function")
    report = subprocess.check_output([parser.parse_args().ingot, "bench", MODEL, "--json"])
    in_c = json.loads(report)["median_ms"] * 1e3
    print(f"{'The C function':40}{in_c:6.2f} us")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    names = {
        "x": np.random.default_rng(0).random((1, 1, 8, 8), np.float32),
        "model": ingot.load(MODEL),
        "session": ingot.InferenceSession(MODEL),
        "onnxruntime": onnxruntime.InferenceSession(MODEL, options),
    }
    for call in (
        "model(x)",
        "model(image=x)",
        'session.run(None, {"image": x})',
        'onnxruntime.run(None, {"image": x})',
    ):
        time = float(np.median(timeit.repeat(call, globals=names, number=CALLS, repeat=200))) / CALLS * 1e6
        print(f"{call:40}{time:6.2f} us{time - in_c:+8.2f}")


if __name__ == "__main__":
    main()
