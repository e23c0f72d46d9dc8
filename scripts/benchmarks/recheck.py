"""Runs a folder's findings and their comparisons again with plain commands. It shares no code with warpsmith."""

import argparse
import json
import os
import random
import re
import resource
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from .tools import binary

MACHINES = {
    "nvptx": ["-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_80", "-mattr=+ptx70"],
    "amdgcn": ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"],
    "spirv": ["-mtriple=spirv64-unknown-unknown"],
}
KERNELS = {"nvptx": "ptx_kernel", "amdgcn": "amdgpu_kernel", "spirv": "spir_kernel"}
PTX70 = "-Xclang -target-feature -Xclang +ptx70"
SYCL = "-Xclang -fsycl-is-device -Xclang -aux-triple -Xclang x86_64-unknown-linux-gnu"
OFFLOAD = {
    "nvptx": f"-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 {PTX70}",
    "amdgcn": "-x hip --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx90a",
    "spirv": "-x hip --cuda-device-only -nogpuinc -nogpulib --offload=spirv64",
}
DIRECT = {
    "nvptx": f"--target=nvptx64-nvidia-cuda -march=sm_80 {PTX70} -nogpulib",
    "amdgcn": "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib",
    "spirv": "--target=spirv64 -fintegrated-objemitter",
}
OLD_HALF = "-D_Float16=__fp16 -Xclang -fnative-half-type -Xclang -fallow-half-arguments-and-returns"
TRITON = """
import importlib.machinery as m, os, sys
library, triple, cpu, features, source, output = sys.argv[1:]
loader = m.ExtensionFileLoader("libtriton", library)
module = loader.create_module(m.ModuleSpec("libtriton", loader, origin=library))
loader.exec_module(module)
module.llvm.init_targets()
translate = module.llvm.translate_to_asm
switches = [False] * translate.__doc__.splitlines()[0].count("bool")
with open(output, "w") as file:
    file.write(translate(open(source).read(), triple, cpu, features, [], *switches))
os._exit(0)
"""
# What a log must show for each kind.
SIGNS = {
    "cannot-select": r"[Cc]annot select",
    "cannot-legalize": r"unable to legalize",
    "assertion": r"Assertion ",
    "unreachable": r"UNREACHABLE",
    "machine-verifier": r"Bad machine code|Illegal instruction detected",
    "out-of-memory": r"out of memory|bad_alloc|Allocation failed|MemoryError",
    "fatal-error": r"LLVM ERROR|error: ",
    "newly-rejected": r"LLVM ERROR|error: ",
}
SIGXCPU = 24


def run(argv: list[str], folder: Path) -> tuple[int, str]:
    def confine() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (10, 12))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", "TMPDIR": str(folder)}
    done = subprocess.run(argv, cwd=folder, env=environment, preexec_fn=confine, capture_output=True, check=False)
    return done.returncode, (done.stdout + done.stderr).decode(errors="replace")


def value(args: list[str], name: str) -> str:
    return next((arg.split("=", 1)[1] for arg in args if arg.startswith(name + "=")), "")


def beside(toolchain: dict[str, Any], tool: str) -> str | None:
    folder, major = Path(toolchain["path"]).resolve().parent, toolchain["version"].split(".")[0]
    return next((str(path) for path in (folder / tool, folder / f"{tool}-{major}") if path.exists()), None)


def back_end(toolchain: dict[str, Any], args: list[str], text: str) -> list[str]:
    """The command that is llc for this toolchain."""
    args = [arg for arg in args if arg != "-opaque-pointers"]
    triple, cpu, features = (value(args, name) for name in ("-mtriple", "-mcpu", "-mattr"))
    if "triton" in toolchain["tools"]:
        library = str(next(Path(toolchain["path"]).glob("triton/_C/libtriton*.so")))
        return [sys.executable, "-S", "-c", TRITON, library, triple, cpu, features, "in.ll", "out"]
    if "llc" in toolchain["tools"]:
        needs_flag = toolchain["version"].startswith("14.") and re.search(r"\bptr\b", text)
        return [toolchain["path"], *args, *(["-opaque-pointers"] if needs_flag else []), "in.ll", "-o", "out"]
    argv = [toolchain["path"], "-cc1", "-emit-obj" if "-filetype=obj" in args else "-S", "-disable-llvm-passes", "-O2"]
    argv += ["-triple", triple] + (["-target-cpu", cpu] if cpu else [])
    argv += [word for feature in filter(None, features.split(",")) for word in ("-target-feature", feature)]
    for arg in args:
        if not re.match(r"-(mtriple|mcpu|mattr|filetype)=", arg):
            argv += [arg] if arg.startswith("-O") else ["-mllvm", arg]
    return [*argv, "-x", "ir", "in.ll", "-o", "out"]


def source_args(language: str, target: str, major: int) -> list[str]:
    if language in ("cuda", "hip"):
        flags = OFFLOAD[target]
    elif language == "opencl":
        flags = f"-x cl -cl-std=CL2.0 {DIRECT[target]}" + (" -Xclang -cl-ext=+cl_khr_fp16" if target == "nvptx" else "")
    else:
        flags = f"-x c++ -std=c++17 {DIRECT[target]} {SYCL} " + (OLD_HALF if target == "nvptx" and major < 16 else "")
    return [*flags.split(), "-O2", "-S"]


def is_rejected(toolchain: dict[str, Any], target: str, argv: list[str], folder: Path) -> bool:
    """Whether the target's validator rejects what `argv` has written."""
    words = " ".join(argv)
    if target == "spirv":
        run([{"-S": "-c" if "-cc1" not in argv else "-emit-obj"}.get(word, word) for word in argv]
            + (["-filetype=obj"] if argv[0] == toolchain["path"] and "llc" in Path(argv[0]).name else []), folder)
        _, listing = run(["spirv-dis", "out"], folder)
        is_shader = "vulkan" in words and "OpCapability Linkage" not in listing
        check = ["spirv-val", *(["--target-env", "vulkan1.3"] if is_shader else []), "out"]
        if "OpCapability" not in listing and not (folder / "out").exists():
            return False
    elif target == "nvptx":
        ptx = (folder / "out").read_text(errors="replace")
        # ptxas no longer takes 32-bit addresses, whatever the code.
        if ".address_size 32" in ptx:
            return False
        cpu = re.findall(r"\.target sm_(\d+)(\w?)", ptx)[0]
        check = ["ptxas", "-c", "-O0", "-arch=sm_" + ("".join(cpu) if int(cpu[0]) >= 75 else "75"), "out", "-o", "/dev/null"]
    else:
        assembler = beside(toolchain, "llvm-mc")
        if assembler is None:
            return False
        triple = (re.findall(r"amdgcn-[\w-]+", words) or ["amdgcn-amd-amdhsa"])[0]
        features = [arg for arg in argv if arg.startswith("-mattr=")]
        cpu_name = re.findall(r"gfx[\w-]+", words)[0]
        check = [assembler, f"-triple={triple}", f"-mcpu={cpu_name}", *features, "-filetype=obj", "out", "-o", "/dev/null"]
    return run(check, folder)[0] != 0


def shows(kind: str, status: int, log: str) -> bool:
    if kind == "hang":
        return status in (-SIGXCPU, 128 + SIGXCPU) or "CPU time limit" in log
    if kind == "signal":
        return status < 0 or "Stack dump" in log or "signal" in log
    return (status != 0 or "error: " in log) and re.search(SIGNS[kind], log) is not None


def needs_symbol(folder: Path, name: str = r"__\w+") -> bool:
    return re.search(rf'\.extern \.func[^;]*?\b{name}\b|\b{name}@\w*rel32|"{name}" Import', (folder / "out").read_text(errors="replace")) is not None


def finding_holds(place: Path, record: dict[str, Any], command: list[str]) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder, kind = Path(shutil.copytree(place, scratch + "/finding")), record["kind"]
        for _ in range(12 if record["flaky"] else 1):
            status, log = run([word if word != "/dev/null" else "out" for word in command], folder)
            if kind == "invalid-output" and status == 0:
                return run([*record["validator"], "out"], folder)[0] != 0
            if kind == "unresolved-symbol":
                return needs_symbol(folder, re.escape(record["signature"]["what"]))
            words = re.findall(r"[A-Za-z]{4,}", record["signature"]["what"])[:2] if kind != "signal" else []
            if (kind == "invalid-output" or shows(kind, status, log)) and all(word in log for word in words):
                return True
        return False


def cell_holds(place: Path, record: dict[str, Any], cell: dict[str, Any], toolchain: dict[str, Any]) -> bool:
    target, is_own = cell["target"], cell["target"] == record["target"]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if cell["input"] == "source":
            source = record["source"]
            shutil.copy(place / source["file"], folder)
            args = source["args"] if is_own else source_args(source["language"], target, int(toolchain["version"].split(".")[0]))
            argv = [beside(toolchain, "clang") or "clang", *args, "-fno-crash-diagnostics", source["file"], "-o", "out"]
        else:
            text = (place / record["reproducer"]).read_text()
            if not is_own:
                text = re.sub(r"(?m)^(target \w+|source_filename|module asm) .*", "", text)
                text = re.sub(r"\b(ptx|amdgpu|spir)_kernel\b", "KERNEL", text)
                text = re.sub(r"\b(amdgpu_(gfx\w*|\ws|cs_\w+)|spir_func|ptx_device) ", "", text).replace("KERNEL", KERNELS[target])
            (folder / "in.ll").write_text(text)
            argv = back_end(toolchain, record["args"] if is_own else MACHINES[target], text)
            if record["tool"] == "opt":
                argv = [beside(toolchain, "opt") or "opt", *argv[1:]]
        for _ in range(12 if record["flaky"] or cell.get("kind") == "signal" else 1):
            status, log = run(argv, folder)
            has_passed = status == 0 and not re.search(r"(?m)^error: ", log)
            if cell["result"] == "ok" and has_passed:
                return record["tool"] == "opt" or not is_rejected(toolchain, target, argv, folder)
            if cell["result"] == "refused":
                return not has_passed and status >= 0
            if cell.get("kind") == "invalid-output":
                return has_passed and is_rejected(toolchain, target, argv, folder)
            if cell.get("kind") == "unresolved-symbol":
                return has_passed and needs_symbol(folder, re.escape(cell["title"].split()[-1]))
            if cell["result"] == "failed" and shows(cell["kind"], status, log):
                return True
        return False


def recheck(arguments: argparse.Namespace, _scratch: Path) -> None:
    if missing := [tool for tool in ("ptxas", "spirv-dis", "spirv-val") if not shutil.which(tool)]:
        raise SystemExit(
            f"not on the PATH: {', '.join(missing)}. Run `warpsmith toolchains add` for ptxas and spirv-val, "
            "and put their bin folders on the PATH."
        )
    listing = subprocess.run([binary(), "toolchains", "--json"], capture_output=True, check=True).stdout
    toolchains = {toolchain["build"]: toolchain for toolchain in json.loads(listing)["toolchains"]}
    records = {path.parent: json.loads(path.read_text()) for path in sorted(arguments.folder.glob("findings/*/finding.json"))}
    # Wrong code takes an interpreter to see, and no plain command has one.
    records = {place: record for place, record in records.items() if record["kind"] != "wrong-code"}
    commands = [(place, record, record["command"]) for place, record in records.items()]
    commands += [(place, record, record["source"]["command"]) for place, record in records.items() if "source" in record]
    cells = [
        (place, record, cell, toolchains[cell["toolchain"]["build"]])
        for place, record in records.items()
        for cell in record["comparison"]["cells"]
        if cell["result"] in ("ok", "refused", "failed")
    ]
    cells = random.Random(arguments.seed).sample(cells, min(arguments.cells, len(cells)))
    with ThreadPoolExecutor(arguments.jobs) as pool:
        held = list(pool.map(lambda job: finding_holds(*job), commands))
        agreed = list(pool.map(lambda job: cell_holds(*job), cells))
    for (place, _, command), holds in zip(commands, held, strict=True):
        if not holds:
            print(f"{place.name}: does not fail as recorded: {' '.join(command)}")
    for (place, _, cell, toolchain), holds in zip(cells, agreed, strict=True):
        if not holds:
            print(f"{place.name}: {cell['target']} {cell['input']} on {toolchain['name']} is not {cell.get('kind', cell['result'])}")
    print(f"{sum(held)} of {len(held)} commands of {len(records)} findings agree, and {sum(agreed)} of {len(agreed)} cells")
