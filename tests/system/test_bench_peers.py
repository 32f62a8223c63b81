"""scripts/bench-peers, on the CPU and with neither peer."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[2] / "scripts/bench-peers"


def bench(folder, program):
    """Returns the run, and the cells of its row for raysum's FBP."""
    for peer in ("astra", "tomocupy"):
        (folder / f"{peer}.py").write_text("raise ImportError('hidden by the test')")
    options = [f"--program={program}", f"--folder={folder}", "--cases=cpu-slice"]
    result = subprocess.run(
        [sys.executable, "-B", SCRIPT, *options],
        env={**os.environ, "PYTHONPATH": f"{folder}:{os.environ.get('PYTHONPATH', '')}"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    rows = [line for line in result.stdout.splitlines() if "| raysum | fbp |" in line]
    assert len(rows) == 1, result.stderr
    return result, [cell.strip(" *") for cell in rows[0].split("|")[4:7]]


def raysum_with(folder, option):
    """A program that gives recon one more option, which wins over the script's."""
    program = folder / "raysum"
    run = f'exec "{os.environ["RAYSUM"]}" "$@"'
    program.write_text(f'#!/bin/sh\n[ "$1" = recon ] && {run} {option}\n{run}\n')
    program.chmod(0o755)
    return program


def test_raysum_is_measured_alone_and_the_missing_peers_are_named(tmp_path):
    result, cells = bench(tmp_path, os.environ["RAYSUM"])
    assert result.returncode == 0, result.stderr
    for peer in ("ASTRA", "TomocuPy"):
        assert f"{peer} is left out: ImportError: hidden by the test" in result.stdout
    whole, compute, error_percent = map(float, cells)
    assert 0 <= compute <= whole
    assert 3 < error_percent < 4.2  # ASTRA's FBP gives 3.99


def test_a_centre_that_is_half_a_pixel_off_shows_in_the_error(tmp_path):
    _, cells = bench(tmp_path, raysum_with(tmp_path, "--center=181"))
    assert float(cells[2]) > 7


def test_a_run_that_fails_is_shown_and_fails_the_script(tmp_path):
    result, cells = bench(tmp_path, raysum_with(tmp_path, "--filter=unknown"))
    assert (result.returncode, cells) == (1, ["failed", "", ""])
    assert "raysum: error: " in result.stderr
