"""Work on files runs as the `helixa` program, in a process of its own.

That keeps its clocks and its memory apart from the caller's, and Ctrl-C ends it at once.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ._messages import HelixaError, InputError, tell
from ._options import words

_BAD_INPUT = 2
_POLL_S = 0.05
_ADVICE_FOR_A_SHELL = ("Usage:", "For more information", "tip: to pass")


@contextmanager
def scratch() -> Iterator[Path]:
    """A temporary folder, which errors do not name."""
    with tempfile.TemporaryDirectory(prefix="helixa-") as folder:
        try:
            yield Path(folder)
        except HelixaError as error:
            error.args = (str(error).replace(folder + os.sep, ""),)
            raise


def command(name: str, paths: Sequence[Path], options: Mapping[str, Any], cwd: Path | None = None) -> str:
    """Returns the standard output."""
    flags = [f"--{key}" if value is None else f"--{key}={value}" for key, value in words(options)]
    arguments = [sys.executable, "-P", "-m", "helixa", name, *flags, "--", *map(str, paths)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    cause: list[str] = []
    with tempfile.TemporaryDirectory(prefix="helixa-") as folder:
        output, messages = Path(folder, "output"), Path(folder, "messages")
        with output.open("wb") as out, messages.open("wb") as err:
            process = subprocess.Popen(arguments, stdout=out, stderr=err, cwd=cwd, env=environment)
        try:
            for line in _follow(messages, process):
                if not cause and not line.startswith("error: "):
                    tell(line)
                elif not line.startswith(_ADVICE_FOR_A_SHELL):
                    cause.append(line.removeprefix("error: "))
        finally:
            process.kill()
            status = process.wait()
        if status:
            kind = InputError if status == _BAD_INPUT else HelixaError
            raise kind("\n".join(cause) or f"`helixa {name}` ended with status {status}")
        return output.read_text(encoding="utf-8")


def _follow(path: Path, process: "subprocess.Popen[bytes]") -> Iterator[str]:
    """The lines of a file as they are written. Once Polars is loaded, Ctrl-C would not end a read from a pipe."""
    with path.open("rb") as file:
        rest, is_running = b"", True
        while is_running:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_S)
            is_running = process.returncode is None
            *lines, rest = (rest + file.read() + b"\n" * (not is_running)).split(b"\n")
            yield from filter(None, (line.decode(errors="replace").strip() for line in lines))
