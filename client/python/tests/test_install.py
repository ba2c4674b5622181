"""Nothing here needs a network: the build backend and websockets come from this Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import flit_core
import pytest
import websockets

PROJECT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
USE = """
import importlib.metadata, importlib.resources, sys, gymd
assert gymd.__file__.startswith(sys.prefix)
assert (importlib.resources.files("gymd") / "py.typed").is_file()
print([r for r in importlib.metadata.requires("gymd") if "extra" not in r])
with gymd.connect(sys.argv[1]) as env:
    print(env.reset(seed=7).metadata["seed"])
"""


def run(*command, only_importable=None):
    env = {k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("GIT_")}
    if only_importable:
        env["PYTHONPATH"] = str(only_importable)
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def exposing(module, folder):
    folder.mkdir()
    (folder / module.__name__).symlink_to(Path(module.__file__).parent)
    return folder


def wheel(tmp_path):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, PROJECT)
    return next(tmp_path.glob("gymd-*-py3-none-any.whl"))


def git_url(tmp_path):
    repo = tmp_path / "repo"
    shutil.copytree(PROJECT, repo / "client/python", ignore=shutil.ignore_patterns("__pycache__"))
    git = ["git", "-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Add the client"]:
        run(*git, *command)
    return f"git+{repo.as_uri()}#subdirectory=client/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_into_a_fresh_venv_and_needs_only_websockets(url, tmp_path, source):
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    install = [*PIP, "--python", python, "install", *OFFLINE, source(tmp_path)]
    run(*install, only_importable=exposing(flit_core, tmp_path / "build"))
    output = run(python, "-c", USE, url, only_importable=exposing(websockets, tmp_path / "run"))
    assert output.splitlines() == ["['websockets>=15']", "7"]
