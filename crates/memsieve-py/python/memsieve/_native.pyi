from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import final

VERSION: str

@final
class Guard:
    def __new__(
        cls,
        policy: str | PathLike[str] | None,
        state: str | PathLike[str] | None,
        seal_keys: list[str] | None,
        detectors: list[tuple[str, Callable[[bytes, Asker], bytes]]],
    ) -> Guard: ...
    def call(self, request: bytes) -> bytes: ...
    def review(self) -> Review: ...

@final
class Review:
    def __new__(cls, state: str | PathLike[str], seal_keys: list[str] | None) -> Review: ...
    def call(self, request: bytes) -> bytes: ...

@final
class Asker:
    def ask(self, question: bytes) -> bytes: ...

def main(args: list[str]) -> int: ...
def use_runtime(library: Path) -> None: ...
