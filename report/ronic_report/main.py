"""The entry point. The `ronic` command has parsed the options, and passes OUT DIR..."""

import contextlib
import gc
import importlib
import os
import signal
import sys
import tempfile
from pathlib import Path

from .errors import Refusal

# Each module, and the Debian package that has it.
LIBRARIES = {"matplotlib.figure": "python3-matplotlib", "scipy.special": "python3-scipy"}


def load_libraries(scratch: str) -> None:
    """Imports them where no matplotlibrc of the user's is found, and no $HOME is needed."""
    os.environ.pop("MATPLOTLIBRC", None)
    os.environ.update(MPLCONFIGDIR=scratch, MPLBACKEND="agg", OPENBLAS_NUM_THREADS="1")
    with contextlib.chdir(scratch):
        for module, package in LIBRARIES.items():
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise Refusal(f"a report needs {module.partition('.')[0]} for {sys.executable} "
                              f"({error}); run `apt install {package}`") from None


def tell(line: str) -> None:
    print(f"ronic: {line}", file=sys.stderr)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    out, *folders = map(Path, sys.argv[1:])
    try:
        with tempfile.TemporaryDirectory(prefix="ronic-report-") as scratch:
            # What the libraries load lives to the end, so collecting it only takes time.
            gc.disable()
            load_libraries(scratch)
            gc.freeze()
            gc.enable()
            from .output import write_report
            page = write_report(folders, out, warn=lambda line: tell(f"warning: {line}"))
        sys.stdout.buffer.write(os.fsencode(page) + b"\n")
    except Refusal as error:
        tell(str(error))
        sys.exit(1)
    except OSError as error:
        tell(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
