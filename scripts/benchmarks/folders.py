"""merge and report on a large folder."""

import json
import shutil
from argparse import Namespace
from pathlib import Path

from .tools import warpsmith

FINDINGS = 5000


def large(options: Namespace, scratch: Path) -> None:
    """The findings of a short campaign, repeated under new IDs, in two folders."""
    warpsmith("fuzz", "--time", 10, "--lang", "ir", "--toolchain", 22, "--seed", 1, "--out", "real", cwd=scratch)
    real = sorted((scratch / "real/findings").iterdir())
    for number in range(FINDINGS):
        copy = Path(shutil.copytree(real[number % len(real)], scratch / f"half{number % 2}/findings/{number:012x}"))
        finding = json.loads((copy / "finding.json").read_text())
        (copy / "finding.json").write_text(json.dumps({**finding, "id": copy.name}))
    for command in (["merge", "half0", "half1", "--out", "all"], ["report", "all"]):
        print(f"{command[0]} of {FINDINGS} findings: {warpsmith(*command, '-j', options.jobs, cwd=scratch).seconds:.1f} s")
