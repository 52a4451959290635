from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeAlias, final

from . import _jobs

__all__ = [
    "VERSION",
    "ArrowTable",
    "Lock",
    "Reconstructor",
    "align",
    "check_criteria",
    "count_hardware_gpus",
    "evaluate",
    "has_truth",
    "list_settings",
    "main",
    "measure",
    "merge_tallies",
    "profile",
    "reconstruct_to_folder",
    "simulate",
    "simulate_to_folder",
    "tally",
    "tune",
]

_Table: TypeAlias = Any  # This is a pyarrow.Table, which has no type hints.
# Tables in memory come with the text of their run.json.
_Input: TypeAlias = Path | tuple[dict[str, _Table], str | None]
_Results: TypeAlias = tuple[list[tuple[str, ArrowTable]], str]
_Listener: TypeAlias = Callable[[str], None]

VERSION: str

@final
class ArrowTable:
    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...

@final
class Reconstructor:
    def __new__(cls, job: _jobs.Reconstruct, listener: _Listener) -> Self: ...
    def reconstruct(self, input: _Input, candidates: _Table | None, listener: _Listener) -> _Results: ...
    def outline(self, input: _Input) -> str: ...

@final
class Lock:
    def __new__(cls, folder: Path) -> Self: ...
    def close(self) -> None: ...

def simulate(job: _jobs.Simulate, listener: _Listener) -> _Results: ...
def simulate_to_folder(job: _jobs.Simulate, folder: _jobs.OutputFolder, listener: _Listener) -> None: ...
def reconstruct_to_folder(
    job: _jobs.Reconstruct, input: _Input, candidates: _Table | None, folder: _jobs.OutputFolder, listener: _Listener
) -> None: ...
def evaluate(
    input: _Input, found: _Input, criteria: list[str], with_page: bool, listener: _Listener
) -> tuple[str, str | None]: ...
def measure(job: _jobs.Measure, listener: _Listener) -> tuple[str, str | None]: ...
def tally(input: _Input, found: _Input, criteria: list[str], listener: _Listener) -> bytes: ...
def merge_tallies(tallies: Iterable[bytes]) -> tuple[str, str] | None: ...
def profile(job: _jobs.Profile, input: _Input | None, listener: _Listener) -> str: ...
def tune(job: _jobs.Tune, input: _Input, listener: _Listener) -> tuple[str, str, Path]: ...
def align(job: _jobs.Align, input: _Input, folder: _jobs.OutputFolder, listener: _Listener) -> tuple[str, str]: ...
def list_settings(job: _jobs.Show) -> list[tuple[str, Any, str]]: ...
def check_criteria(criteria: list[str]) -> None: ...
def has_truth(input: _Input) -> bool: ...
def count_hardware_gpus() -> int: ...
def main(arguments: list[str]) -> int: ...
