"""Runs MiniLM on sentences of many lengths through `ingot.InferenceSession`, and compares with ONNX Runtime.

python bench/models.py fetch FOLDER --only minilm
python bench/python_sentences.py FOLDER/minilm
"""

import argparse
import re
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from models import TEXT, TOLERANCE, Arrays

import ingot


def own_megabytes() -> float:
    """Resident memory, less the pages of mapped files."""
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def make_feeds(vocabulary: Path) -> list[Arrays]:
    """Ever longer beginnings of the text, and a padded batch. A word that is not a whole token is unknown."""
    numbers = {token: i for i, token in enumerate(vocabulary.read_text(encoding="utf-8").split("\n"))}
    words = [numbers.get(word, numbers["[UNK]"]) for word in re.findall(r"\w+|\S", TEXT.lower())]
    rows = [[numbers["[CLS]"], *words[:count], numbers["[SEP]"]] for count in (11, 1, 4, 5, 16, 27, 40, 57, len(words))]
    batches = [np.array([row]) for row in rows] + [np.array([row + [0] * (20 - len(row)) for row in rows[:5]])]
    return [{"input_ids": x, "attention_mask": np.sign(x), "token_type_ids": 0 * x} for x in batches]


def timed(session: ingot.InferenceSession, feed: Arrays) -> float:
    start = time.perf_counter()
    session.run(None, feed)
    return (time.perf_counter() - start) * 1e3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (module.InferenceSession(folder / "model.onnx", options) for module in (ingot, onnxruntime))
    print("   shape  first call ms  added MB  later ms  ONNX Runtime ms    error")
    agrees = True
    for feed in make_feeds(folder / "vocab.txt"):
        before, first, added = own_megabytes(), timed(ours, feed), own_megabytes()
        later, peer = np.min([[timed(ours, feed), timed(theirs, feed)] for _ in range(5)], axis=0)
        expected = theirs.run(None, feed)[0]
        error = np.abs(ours.run(None, feed)[0] - expected).max() / np.abs(expected).max()
        agrees &= bool(error <= TOLERANCE)
        shape = "x".join(map(str, feed["input_ids"].shape))
        print(f"{shape:>8}{first:15.1f}{added - before:10.1f}{later:10.2f}{peer:17.2f}{error:9.1e}")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
