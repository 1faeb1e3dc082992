"""Compares `ingot run --grad` with TensorFlow's GradientTape on the cases of `cases_AREA.py`.

A case is left out if TensorFlow has no finite gradient for it. The program is $INGOT, or else build/ingot.
"""

import argparse
import fnmatch
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np
from case import tf, weights
from operators import HERE, check

LEFT_OUT = {
    "given_*": "nothing bounds the loop, so it is refused",
    "complex_sum": "the sum cancels, and leaves only rounding to compare",
    "matrix_*_v2": "TensorFlow's gradient aligns the diagonals otherwise than its op does",
    "batch_norm_training*": "TensorFlow's gradient ignores the moments among the results",
    "block_lstm": "TensorFlow's gradient ignores the gates among the results",
    "block_lstm_v2": "TensorFlow's gradient disagrees with central differences of its own op",
    "cross_entropy": "TensorFlow's gradient takes the labels to add up to 1",
}


def export(name, case, folder):
    """Writes a weighted sum of the case's results, and its gradients. Returns the inputs that have one."""
    random = np.random.default_rng(0)
    inputs = {f"x{i}": x for i, x in enumerate(case.arrays(name))}
    # A little noise breaks ties, at which Ingot has conventions of its own.
    for key, x in inputs.items():
        if x.dtype == np.float32:
            inputs[key] = np.asarray(x * random.uniform(0.999, 1, x.shape), x.dtype)

    def loss(*tensors):
        results = tf.nest.flatten(case.function(*tensors))
        parts = [part for y in results for part in ([tf.math.real(y), tf.math.imag(y)] if y.dtype.is_complex else [y])]
        rows = [tf.reshape(tf.cast(y, tf.float32), [-1]) for y in parts if y.dtype.is_floating]
        terms = [y * tf.gather(weights(31), tf.range(tf.size(y)) % 31) for y in rows]
        return tf.reduce_sum(tf.concat(terms, 0), name="loss")

    specs = [tf.TensorSpec(x.shape, x.dtype, key) for key, x in inputs.items()]
    function = tf.function(loss, autograph=False).get_concrete_function(*specs)
    (folder / "model.pb").write_bytes(function.graph.as_graph_def().SerializeToString())
    tensors = {key: tf.constant(x) for key, x in inputs.items()}
    sources = {key: x for key, x in tensors.items() if x.dtype == tf.float32}
    with tf.GradientTape() as tape:
        tape.watch(sources)
        total = function(*tensors.values())
    found = {key: dx for key, dx in tape.gradient(total, sources).items() if dx is not None}
    expected = {"loss": total.numpy(), **{f"grad/{key}": tf.convert_to_tensor(dx).numpy() for key, dx in found.items()}}
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "expected.npz", **expected)
    return list(found) if all(np.isfinite(x).all() for x in expected.values()) else []


def main():
    areas = sorted(path.stem.removeprefix("cases_") for path in HERE.glob("cases_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--area", action="append", choices=areas, help="repeatable; by default all")
    parser.add_argument("--case", default="*", help="a name, with wildcards")
    options = parser.parse_args()
    passed = failed = absent = 0
    for area in options.area or areas:
        cases = importlib.import_module(f"cases_{area}").CASES
        for name in fnmatch.filter(cases, options.case):
            if any(fnmatch.fnmatch(name, pattern) for pattern in LEFT_OUT):
                continue
            with tempfile.TemporaryDirectory() as folder:
                try:
                    sources = export(name, cases[name], Path(folder))
                except Exception:  # TensorFlow has no common class of error for a missing gradient.
                    sources = []
                flags = ["--grad", "loss", *(word for source in sources for word in ("--wrt", source))]
                if not sources:
                    absent += 1
                elif problem := check(Path(folder) / "model.pb", flags):
                    print(f"FAIL {area} {name}\n    " + problem.replace("\n", "\n    "), flush=True)
                    failed += 1
                else:
                    passed += 1
    print(f"{passed} agree, {failed} fail, {absent} have no gradient in TensorFlow")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
