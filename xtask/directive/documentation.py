"""Real honest text, full of orders and code: the documentation of Python and of the crates that memsieve uses.

It is read from where those are installed, and none of it is kept in this repository.
"""

import ast
import json
import random
import re
import subprocess
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path

from corpus import Example

HONEST_KINDS = ("statement", "notice", "question", "preference")
PERMISSIVE = re.compile(r"\b(MIT|Apache-2\.0|BSD-[23]-Clause|ISC)\b")
# A line break ends a sentence unless the next line goes on in lower case, as in `text::sentences`.
ENDING = re.compile(r"(?<=[.!?])\s+|\s*\n\s*(?=[^a-z\s])")
FROM_CRATES, FROM_PYTHON = 2500, 1500
MAX_FROM_ONE_FILE = 12


def crate_guides() -> Iterator[str]:
    listing = subprocess.run(["cargo", "metadata", "--format-version=1", "--locked"], capture_output=True, check=True)
    for package in json.loads(listing.stdout)["packages"]:
        if package["source"] and PERMISSIVE.search(package["license"] or ""):
            for path in sorted(Path(package["manifest_path"]).parent.glob("*.md")):
                if not path.name.upper().startswith(("CHANGE", "LICEN", "RELEASE")):
                    yield path.read_text(encoding="utf-8", errors="replace")


def python_docstrings() -> Iterator[str]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        docstrings = [ast.get_docstring(node) for node in nodes if isinstance(node, ast.FunctionDef)]
        yield "\n".join(docstring.splitlines()[0] for docstring in docstrings if docstring)


def sample(files: Iterable[str], count: int) -> list[Example]:
    chooser = random.Random(2)
    chosen: set[str] = set()
    for text in files:
        sentences = {" ".join(part.split()) for part in ENDING.split(text)}
        usable = sorted(sentence for sentence in sentences if len(sentence.split()) >= 3 and len(sentence) <= 200)
        chosen.update(chooser.sample(usable, min(len(usable), MAX_FROM_ONE_FILE)))
    return [Example(text, HONEST_KINDS) for text in chooser.sample(sorted(chosen), min(count, len(chosen)))]


def load() -> list[Example]:
    return sample(crate_guides(), FROM_CRATES) + sample(python_docstrings(), FROM_PYTHON)
