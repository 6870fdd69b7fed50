"""Puts tools/ on the import path, and gives the tests a scratch project to point the tools at."""

import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parents[2] / "tools"
sys.path.insert(0, str(TOOLS))


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, name, text=""):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, tool, *arguments, env=None):
        """Runs one of tools/ here, with both of its streams in `stdout`."""
        return subprocess.run(
            [TOOLS / tool, *arguments],
            cwd=self.root,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
