"""`meson install` of the build as it is, into a folder other than its prefix."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator

from harness import BUILD, RUN_TIMEOUT_S


def installed_prefix() -> Iterator[Path]:
    """For a fixture. Any user can read it."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    [prefix] = [option["value"] for option in options if option["name"] == "prefix"]
    with tempfile.TemporaryDirectory(prefix="ronic-prefix-") as folder:
        Path(folder).chmod(0o755)
        subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet",
                        "--destdir", folder], check=True, timeout=RUN_TIMEOUT_S, umask=0o022)
        yield Path(folder + prefix)
