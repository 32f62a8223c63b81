"""The manual page and the bash completion, held against each command's --help."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from program import succeed

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")

# Sets what bash does at a Tab, where "=" and ":" are words of their own.
PRESS_TAB = """
source "$1"; source "$2"; COMP_LINE=$3 COMP_POINT=${#3}
COMP_WORDS=("${@:4}") COMP_CWORD=$(($# - 4))
compopt() { :; }
[[ $(complete -p raysum) =~ -F\\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def built(name):
    path = Path(os.environ["RAYSUM"]).parent / "share" / name
    if not path.parent.is_dir():
        pytest.skip("RAYSUM is not in its build folder")
    return path


def output_of(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=True, **options)
    assert not result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def options_of():
    commands = re.findall(r"^  (\w+) ", succeed("--help").stdout, re.MULTILINE)
    assert "recon" in commands
    listed = re.compile(r"^  (?:(-\w), |    )(--[\w-]+)", re.MULTILINE)
    return {
        name: {*sum(listed.findall(succeed(name, "--help").stdout), ())} - {""} for name in commands
    }


@pytest.fixture(scope="module")
def manual():
    if not shutil.which("man"):
        pytest.skip("needs man")
    environment = os.environ | {"MANWIDTH": "200", "LC_ALL": "C.UTF-8"}
    return output_of("man", "--warnings=w", "--local-file", built("raysum.1"), env=environment)


@pytest.fixture
def complete(tmp_path):
    if not BASH_COMPLETION.exists():
        pytest.skip("needs bash-completion")
    (tmp_path / "scan 1.h5").touch()
    (tmp_path / "12:30.h5").touch()
    (tmp_path / "hand.txt").touch()
    (tmp_path / "scratch").mkdir()

    def press_tab(line):
        words = re.findall(r"[=:]|[^ =:]+", line) + [""] * line.endswith(" ")
        bash = ["bash", "-c", PRESS_TAB, "bash", BASH_COMPLETION, built("raysum"), line, *words]
        return set(output_of(*bash, cwd=tmp_path).splitlines()) - {""}

    return press_tab


def test_the_manual_gives_each_option_with_the_commands_that_take_it(manual, options_of):
    found = {name: set() for name in options_of}
    entry = r"^ {7}(?:(-\w), )?(--[\w-]+)[^\n]*\n(?: {14}[^\n]*\n)*? {14}\(([a-z, ]+)[;)]"
    for letter, option, commands in re.findall(entry, manual, re.MULTILINE):
        for name in commands.split(", "):
            found[name] |= {letter, option} - {""}
    assert found == options_of


def test_the_manual_has_the_version_choices_and_text_as_typed(manual):
    assert succeed("--version").stdout.strip() in manual
    assert "where to compute: auto, cpu or cuda" in manual
    assert "(recon, info, try; algorithms: tv)" in manual
    assert "C1 a + C2 a^2" in manual
    assert "the file's" in manual
    assert "@" not in manual


def test_each_command_completes_its_own_options(complete, options_of):
    assert complete("raysum ") == set(options_of)
    for name, options in options_of.items():
        assert complete(f"raysum {name} -") == options | {"--help"}


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("raysum --", {"--help", "--version"}),
        ("raysum unknown --b", set()),
        ("raysum recon sca", {"scan 1.h5"}),
        ("raysum recon --slices 5:6 12:3", {"30.h5"}),
        ("raysum recon --overwrite sca", {"scan 1.h5"}),
        ("raysum recon --overwrite=n", {"no"}),
        ("raysum recon -- -", set()),
        ("raysum recon -o sc", {"scan 1.h5", "scratch"}),
        ("raysum recon --config=ha", {"hand.txt"}),
        ("raysum recon --scratch sc", {"scratch"}),
        ("raysum recon --beam ", {"parallel", "fan", "cone"}),
        ("raysum recon --beam=", {"parallel", "fan", "cone"}),
        ("raysum recon --beam=fan --algorithm s", {"sirt", "sart"}),
        ("raysum recon --filter han", {"hann", "hand.txt"}),
        ("raysum recon --center ", {"auto"}),
        ("raysum recon --flip c", {"columns", "columns,rows"}),
        ("raysum recon --entry ", set()),
        ("raysum recon --tilt -", set()),
        ("raysum recon --precision ", {"half", "single", "fixed16"}),
        ("raysum hologram --precision ", {"single", "double"}),
        ("raysum bench cone-f", {"cone-fdk", "cone-forward"}),
        ("raysum simulate sc", set()),
    ],
)
def test_values_and_operands_complete(complete, line, offers):
    assert complete(line) == offers
