"""The entry point. The `ronic` command has parsed the options, and passes OUT DIR..."""

import contextlib
import gc
import importlib.util
import os
import signal
import sys
import tempfile
from concurrent.futures import BrokenExecutor
from pathlib import Path

from .errors import Refusal

# Each library, and the Debian package that has it.
LIBRARIES = {"matplotlib": "python3-matplotlib", "scipy": "python3-scipy"}


def require_libraries() -> None:
    for library, package in LIBRARIES.items():
        if importlib.util.find_spec(library) is None:
            raise Refusal(f"a report needs {library} for {sys.executable}; "
                          f"run `apt install {package}`")


def load(module: str, scratch: str) -> None:
    """Imports it where no matplotlibrc of the user's is found, and no $HOME is needed."""
    os.environ.pop("MATPLOTLIBRC", None)
    os.environ.update(MPLCONFIGDIR=scratch, MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1")
    # What the libraries load lives to the end, so collecting it only takes time.
    gc.disable()
    with contextlib.chdir(scratch):
        importlib.import_module(module)
    gc.freeze()
    gc.enable()


def tell(line: str) -> None:
    """Users' text in it must not break the line or steer the terminal."""
    print("ronic: " + "".join(each if each.isprintable() else " " for each in line),
          file=sys.stderr)


def report(folders: list[Path], out: Path, scratch: str) -> Path:
    """matplotlib takes a second to load, so bad input is refused before that."""
    require_libraries()
    load("scipy.special", scratch)
    from .experiment import merge
    from .sections import plan
    sections = plan(merge(folders))
    load("matplotlib.figure", scratch)
    from .output import write_report
    return write_report(sections, folders, out, warn=lambda line: tell(f"warning: {line}"))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    out, *folders = map(Path, sys.argv[1:])
    try:
        with tempfile.TemporaryDirectory(prefix="ronic-report-") as scratch:
            page = report(folders, out, scratch)
        sys.stdout.buffer.write(os.fsencode(page) + b"\n")
    except Refusal as error:
        tell(str(error))
        sys.exit(1)
    except (MemoryError, BrokenExecutor):
        tell("out of memory, or a worker was killed; report on fewer folders at a time")
        sys.exit(1)
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
