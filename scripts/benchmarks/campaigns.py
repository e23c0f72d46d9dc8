"""How many different crashes a campaign finds, by a judge that shares no code with warpsmith."""

import collections
import json
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import judge
from .tools import warpsmith

NOT_CRASHES = {"invalid-output", "unresolved-symbol", "newly-rejected"}
#: How many generated functions are compiled one to a process, for each target.
ALONE = 40
Crashes = set[tuple[str, str]]


def describe(crashes: Crashes) -> str:
    targets = collections.Counter(target for target, _ in sorted(crashes))
    return f"{len(crashes)} different crashes {dict(targets)}, {sum(judge.deep(key) for _, key in crashes)} deep"


def rerun(folder: Path, jobs: int) -> tuple[Crashes, list[Any]]:
    """Runs every finding's command again."""
    paths = sorted(folder.glob("findings/*/finding.json"))
    findings = [json.loads(path.read_text()) for path in paths]

    def key(at: int) -> str | None:
        is_crash = findings[at]["kind"] not in NOT_CRASHES
        return judge.key(*judge.run(findings[at]["command"], cwd=paths[at].parent)) if is_crash else None

    with ThreadPoolExecutor(jobs) as pool:
        keys = list(pool.map(key, range(len(paths))))
    return {(finding["target"], key) for finding, key in zip(findings, keys) if key}, findings


def stress(seconds: int, jobs: int, scratch: Path) -> Crashes:
    """llvm-stress for as long, with as many jobs."""
    end = time.monotonic() + seconds

    def work(job: int) -> Crashes:
        found, file, seed = set(), str(scratch / f"stress{job}.ll"), job
        while time.monotonic() < end:
            types = ["-types=half,bfloat,fp128"] if seed // jobs % 2 else []
            judge.run(["llvm-stress-22", f"-seed={seed}", f"-size={(20, 100, 50)[seed % 3]}", *types, "-o", file])
            for target, flags in judge.TARGETS.items():
                if key := judge.key(*judge.run(["llc-22", *flags, file, "-o", "/dev/null"])):
                    found.add((target, key))
            seed += jobs
        return found

    with ThreadPoolExecutor(jobs) as pool:
        return set().union(*pool.map(work, range(jobs)))


def one_process_each(scratch: Path) -> float:
    """Generated functions per second when each gets an llc of its own."""
    spent = 0.0
    for target, flags in judge.TARGETS.items():
        for seed in range(ALONE):
            (scratch / "one.ll").write_text(warpsmith("generate", "--seed", seed, "--target", target, cwd=scratch).stdout)
            start = time.perf_counter()
            judge.run(["llc-22", *flags, "one.ll", "-o", "/dev/null"], cwd=scratch)
            spent += time.perf_counter() - start
    return ALONE * len(judge.TARGETS) / spent


def fuzz(out: Path, scratch: Path, *args: object) -> tuple[Any, list[float]]:
    memory = warpsmith("fuzz", "--out", out, *args, cwd=scratch, sample_every=1).memory
    return json.loads(max(out.glob("runs/*.json")).read_text()), memory


def campaign(options: Namespace, scratch: Path) -> None:
    out = options.keep.resolve() if options.keep else scratch / "out"
    settings = ["--time", options.time, "--lang", options.lang, "--toolchain", options.toolchain]
    run, memory = fuzz(out, scratch, *settings, "--seed", options.seed, "--jobs", options.jobs)
    crashes, findings = rerun(out, options.jobs)
    others = collections.Counter(finding["kind"] for finding in findings if finding["kind"] in NOT_CRASHES)
    cpu = run["seconds"] * options.jobs
    print(f"warpsmith: {describe(crashes)}; {len(findings)} findings; besides crashes: {dict(others)}")
    print(f"  {run['functions']} functions, {run['functions'] / cpu:.0f} per CPU second, {run['invalid']} invalid")
    print(f"  {run['own_cpu_seconds'] / cpu:.1%} of the CPU in warpsmith itself")
    print(f"  {run['known_crash_share']:.1%} of the last minute's compiler time on known crashes")
    print(f"  peak memory: {memory[min(59, len(memory) - 1)]:.0f} MB in the first minute, {max(memory):.0f} MB in all")
    print(f"  {sum(path.stat().st_size for path in out.rglob('*') if path.is_file()) / 1e6:.1f} MB on disk")
    if options.lang == "ir" and options.toolchain == "22":
        print(f"one llc for each function: {one_process_each(scratch):.0f} per CPU second")
        if not options.no_stress:
            print(f"llvm-stress: {describe(stress(options.time, options.jobs, scratch))}")


def jobs(_: Namespace, scratch: Path) -> None:
    """On integer code, so that both runs spend their time compiling and not on different reductions."""
    settings = ["--time", 30, "--lang", "ir", "--toolchain", 22, "--target", "nvptx", "--focus", "integers,i32,i64"]
    one, two = (fuzz(scratch / f"j{n}", scratch, *settings, "--seed", 1, "--jobs", n)[0]["functions"] for n in (1, 2))
    print(f"{one} functions with one job, {two} with two: {two / one:.2f} times")
