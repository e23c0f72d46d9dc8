"""A neutral judge of compiler runs, independent of the product's own classifier.

Its keys are coarse on purpose (types and numbers dropped), so that a tool cannot
raise its count by splitting one bug into many.
"""
import os
import re
import resource
import subprocess
from pathlib import Path

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
ENV = dict(os.environ, LLVM_DISABLE_SYMBOLIZATION="1")
TARGETS = {
    "nvptx": ["-mtriple=nvptx64-nvidia-cuda", "-mcpu=sm_90", "-mattr=+ptx80"],
    "amdgcn": ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"],
    "spirv": ["-mtriple=spirv64-unknown-unknown"],
}
REFUSAL = re.compile(r"requires? the following SPIR-V extension|requires? SPV_|not supported|[Uu]nsupported(?! lib)|does not support|no libcall available|requires (sm_|PTX)|need scope")
PLUMBING = re.compile(r"PrintStackTrace|RunSignalHandlers|report_fatal|reportFatal|llvm_unreachable|CleanupOnSignal")


def _blur(text: str) -> str:
    text = re.sub(r"\(in function.*|in function \S+.*", "", text)
    text = re.sub(r'"[^"]*"|\'[^\']*\'', "_", text)
    return re.sub(r"0x[0-9a-f]+|\d+", "N", text).strip()[:110]


def key(code: int | None, err: str) -> str | None:
    """None where the run is no crash, else a short bucket name."""
    if code == 0:
        return None
    if code is None:
        return "hang"
    if re.search(r"failed to parse IR|input module (is broken|cannot be verified)", err):
        return None
    if re.search(r"Cannot select: intrinsic %llvm\.(nvvm|amdgcn|spv)", err):
        return "cannot select a target intrinsic"  # mostly the wrong CPU, so all count as one
    if m := re.search(r"Cannot select: intrinsic (\S+)", err):
        return "cannot select " + m[1]
    if m := re.search(r"Cannot select: .*? = (\S+?)(?:<|\s|$)", err):
        return "cannot select " + m[1]
    if m := re.search(r"Assertion [`'](.*)' failed", err):
        return "assert " + m[1][:110]
    if m := re.search(r"UNREACHABLE executed at \S*?([^/\s]+)!", err):
        return "unreachable " + m[1]
    if m := re.search(r"Bad machine code: (.*?) \*", err):
        return "verifier " + _blur(m[1])
    if m := re.search(r"(unable to legalize instruction|cannot select|unable to map instruction): .*?\b(G_\w+|Op\w+)", err):
        return f"{m[1]} {m[2]}"
    if m := re.search(r"(?:LLVM ERROR|error in backend): (.*)", err):
        return None if REFUSAL.search(m[1]) else "fatal " + _blur(m[1])
    if code < 0 or code > 128 or "Stack dump" in err:
        frames = [f for f in re.findall(r"^\d+\s+\S+\s+0x[0-9a-f]+ ([^(\n]+)\(", err, re.MULTILINE) if not PLUMBING.search(f)]
        passes = re.findall(r"Running pass ['\"](.*?)['\"]", err)
        return f"signal in {passes[-1] if passes else '?'} at {frames[0][:70] if frames else '?'}"
    return None


def deep(key: str) -> bool:
    """True for a fault in the compiler's logic, False for a lowering that nobody wrote."""
    return key.startswith(("assert", "unreachable", "verifier", "signal", "hang", "fatal Broken"))


def run(argv: list[str], seconds: int = 10, cwd: Path | None = None) -> tuple[int | None, str]:
    try:
        p = subprocess.run(argv, env=ENV, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return None, ""
    return p.returncode, p.stderr.decode(errors="replace")


def instructions(ir: str) -> int:
    """Instructions in the function bodies of textual IR."""
    count, inside = 0, False
    for line in map(str.strip, ir.splitlines()):
        if line.startswith("define"):
            inside = True
        elif line == "}":
            inside = False
        elif inside and line and not re.match(r';|#dbg|\]|i\d+ -?\d+, label|("[^"]*"|[\w.$-]+):', line):
            count += 1
    return count
