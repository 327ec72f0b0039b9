"""`make` with the wrong Python. Small scripts stand in for the interpreters, so nothing is installed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from running import ROOT

# It runs `-c` as a Python of its version would, copies itself for `-m venv`, and records the rest.
STAND_IN = """#!/bin/sh
case "$1 $2" in
"-V ") echo Python 3.{minor}.6 ;;
"-m venv") [ "$3" = --clear ] && rm -rf .venv
    mkdir -p .venv/bin; cp "$0" .venv/bin/python; touch .venv/bin/pip ;;
-c*) exec "{real}" -Sc "import sys; sys.version_info = (3, {minor}, 6); $2" ;;
*) echo "3.{minor} $*" >> calls ;;
esac
"""


def stand_in(name, minor):
    Path("bin", name).write_text(STAND_IN.format(minor=minor, real=sys.executable))
    Path("bin", name).chmod(0o755)


def make(*words):
    outer = ("PYTHON", "MAKEFLAGS", "MFLAGS")  # Of a `make test` that runs these tests.
    env = {name: value for name, value in os.environ.items() if name not in outer}
    env["PATH"] = f"{Path('bin').absolute()}:{env['PATH']}"
    return subprocess.run(["make", *words], env=env, capture_output=True, text=True)


def installs():
    return [line.split()[0] for line in Path("calls").read_text().splitlines() if "pip install" in line]


@pytest.fixture(autouse=True)
def project(private_folder):
    Path("bin").mkdir()
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy2(ROOT / name, name)


@pytest.mark.parametrize("minor", [9, 10, 14])
def test_an_unsuitable_python_is_named_before_anything_is_made(minor):
    stand_in("python3", minor)
    done = make("demo")
    assert done.returncode and f"python3 is Python 3.{minor}.6" in done.stderr
    assert "make demo PYTHON=python3.13" in done.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["Makefile", "bin", "pyproject.toml"]


def test_a_retry_replaces_the_old_venv_and_later_calls_keep_the_new_one():
    for name, minor in {"python3": 9, "python3.11": 11, "python3.13": 13}.items():
        stand_in(name, minor)
    subprocess.run(["bin/python3", "-m", "venv", ".venv"], check=True)
    Path(".venv/left_over").touch()
    assert make("install", "PYTHON=python3.13").returncode == 0
    assert installs() == ["3.13"] and not Path(".venv/left_over").exists()
    assert make("install").returncode == make("install", "PYTHON=python3.13").returncode == 0
    assert "pyhton is not found" in make("install", "PYTHON=pyhton").stderr
    assert installs() == ["3.13"]
    assert make("install", "PYTHON=python3.11").returncode == 0 and installs() == ["3.13", "3.11"]
