"""Settings for `lit tests/lit`. $INGOT names the program under test, and $RULEC the rule compiler of its build."""

import os
import shlex
import shutil
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent
ingot = Path(os.environ.get("INGOT", here.parents[1] / "build" / "ingot")).resolve()
build = ingot.parent
rulec = Path(os.environ.get("RULEC", build / "rulec" / "rulec")).resolve()

config.name = "ingot"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ir", ".mlir", ".ops", ".rules", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.test_exec_root = str(build / "tests" / "lit")
config.substitutions += [("%ingot", shlex.quote(str(ingot))), ("%rulec", shlex.quote(str(rulec)))]
config.substitutions += [("%prover", shlex.quote(str(build / "rulec" / "prover" / "prover")))]
config.substitutions += [("%build", shlex.quote(str(build)))]
if "INGOT_FIRED_RULES" in os.environ:
    config.environment["INGOT_FIRED_RULES"] = os.environ["INGOT_FIRED_RULES"]

# Debian keeps LLVM's test tools off the PATH.
path = os.pathsep.join([config.environment["PATH"], *sorted(map(str, Path("/usr/lib").glob("llvm-*/bin")))])
config.environment["PATH"] = path
for tool in ("FileCheck", "not"):
    if not shutil.which(tool, path=path):
        lit_config.fatal(f"cannot find `{tool}`: install LLVM's test tools (on Debian, llvm-N-tools)")

# A sanitizer's report must not pass for the refusal that `not` expects.
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
    config.environment[variable] = "abort_on_error=1:" + os.environ.get(variable, "")
