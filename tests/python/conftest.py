import os

import pytest

pytest.register_assert_rewrite("support")

# A sanitizer's report must not pass for a refusal, whose exit status is also 1.
for variable in ("ASAN_OPTIONS", "UBSAN_OPTIONS"):
    os.environ[variable] = "abort_on_error=1:" + os.environ.get(variable, "")


def pytest_report_header():
    from support import FULL, INGOT

    return f"ingot: {INGOT} ({'every case' if FULL else 'sampled; INGOT_FULL=1 runs every case'})"
