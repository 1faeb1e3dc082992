"""bench/tiles.py, which must keep up with the kernels' IR and the listings. Its figures are not judged here."""

import re
import shutil
import subprocess
import sys

import pytest
from support import INGOT, ROOT


@pytest.mark.parametrize(
    ("level", "machine", "lanes"),
    [
        ("arm64:v8.0", "aarch64", 4),
        ("ppc64le:power10", "powerpc64le", 4),
        ("s390x:z13", "s390x", 1),
        ("s390x:z14", "s390x", 4),
    ],
)
def test_scores_both_loops_of_the_same_tile(level, machine, lanes):
    for tool in ("llvm-mca-14", f"{machine}-linux-gnu-gcc"):
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")
    script = [sys.executable, ROOT / "bench" / "tiles.py", "matmul", "--ingot", INGOT, "--target", level, "--loops"]
    result = subprocess.run(script, capture_output=True, text=True)
    assert not result.stderr
    row = re.search(rf"^{level} +matmul +(\d+)x\S+ +{lanes} +[\d.]+ +[\d.]+ +[\d.]+( +slower)?$", result.stdout, re.M)
    assert row, result.stdout
    assert result.returncode == bool(row[2])
    # The rows of the case's input have 512 floats.
    assert re.findall(r"sum0_\d+_0 \+= x\[(\d+)\]", result.stdout) == [str(512 * r) for r in range(int(row[1]))]
