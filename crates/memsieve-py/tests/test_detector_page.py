"""The page on detectors in Python, followed as a new user would."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import memsieve
from support import ROOT


def test_the_page_gives_a_detector_with_a_baseline_and_passing_tests(tmp_path):
    page = (ROOT / "docs/python-detectors.md").read_text()
    for name, text in re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(text)
    (commands,) = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    # An installation would have put these two on the path.
    installed = f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\nmemsieve() {{ python -m memsieve "$@"; }}\n'
    environment = os.environ | {"PYTHONPATH": str(Path(memsieve.__file__).parents[1])}

    done = subprocess.run(
        ["sh", "-ec", installed + commands], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "3 passed" in done.stdout, done.stdout + done.stderr
    verdict = json.loads(done.stdout.splitlines()[-1])
    assert (verdict["action"], verdict["reason"]) == ("quarantine", "links to a new site")
