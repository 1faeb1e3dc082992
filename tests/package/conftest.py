"""These tests import the package that CMake puts beside the command, with -DINGOT_PYTHON=ON."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

from support import INGOT

os.environ["PYTHONPATH"] = str(INGOT.parent / "python")
sys.path.insert(0, os.environ["PYTHONPATH"])
