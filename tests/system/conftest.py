"""Fixtures for all system tests, and the TAP report that `make check` reads."""

import os
import sys
from pathlib import Path

import pytest
from program import succeed

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))  # for chunk_codecs


@pytest.fixture
def real_data():
    if "RAYSUM_TEST_DATA" not in os.environ:
        pytest.skip("RAYSUM_TEST_DATA does not name a folder of real scans")
    return Path(os.environ["RAYSUM_TEST_DATA"]).resolve()


@pytest.fixture(scope="session", autouse=True)
def required_gpu():
    """Every test runs on the GPU if there is one, so every test fails if one is required."""
    if os.environ.get("RAYSUM_TEST_GPU"):
        succeed("info", "--detector=8,8", "--angles=0:180:8", "--device=cuda")


class TapReport:
    def __init__(self):
        self.lines = []

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.partition("::")[2].replace("#", "")
        if report.failed:
            self.lines.append(f"not ok - {name}")
        elif report.skipped:
            self.lines.append(f"ok - {name} # SKIP {report.longrepr[2]}")
        elif report.when == "call":
            self.lines.append(f"ok - {name}")

    def pytest_unconfigure(self):
        print("", *self.lines, f"1..{len(self.lines)}", sep="\n")


def pytest_addoption(parser):
    parser.addoption("--tap", action="store_true", help="end with a report in TAP")


def pytest_configure(config):
    if config.getoption("--tap"):
        config.pluginmanager.register(TapReport())
