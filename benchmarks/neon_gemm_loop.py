"""Estimates how near the NEON gemms' inner loops come to the peak of three Neoverse cores, and fails under 90%.

It needs no Arm hardware: the build's own object files are disassembled, and llvm-mca simulates each loop. The estimate
assumes that every load hits the first-level cache.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PEAK_MULTIPLIES_PER_CYCLE = {"neoverse-n1": 2, "neoverse-n2": 2, "neoverse-v1": 4}
REQUIRED_SHARE = 0.9
ITERATIONS = 200

INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(.*)$", re.MULTILINE)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <")


@dataclass(frozen=True)
class Gemm:
    name: str
    source: str
    tile: str
    multiply: str
    """The instruction that does the work."""
    libraries: dict[str, str]
    """The instruction set that each core loads."""


BEST_LIBRARIES = {"neoverse-n1": "armv8.2", "neoverse-n2": "armv8.6", "neoverse-v1": "armv8.6"}
GEMMS = (
    Gemm("fp32", "panel", "tile_5x4", "fmla", {"neoverse-n1": "armv8.0"}),
    Gemm("fp32", "panel", "tile_5x4", "fmla", BEST_LIBRARIES),
    Gemm("zeros", "panel_sparse", "tile_5x4", "fmla", BEST_LIBRARIES),
    Gemm("fp16", "panel_float16", "tile_5x4", "fmla", BEST_LIBRARIES),
    Gemm("dot", "panel_int8", "tile_5x4", "sdot", BEST_LIBRARIES),
    Gemm("i8mm", "panel_int8_matrix", "tile_6x4", "smmla", {"neoverse-n2": "armv8.6", "neoverse-v1": "armv8.6"}),
)


def output_of(*command: object, stdin: str | None = None) -> str:
    return subprocess.run(list(map(str, command)), input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def object_file(folder: Path, gemm: Gemm, library: str) -> Path:
    return folder / library / f"{gemm.source}.os"


def build(gemms: list[Gemm], folder: Path, build_options: list[str]) -> None:
    targets = {object_file(folder, gemm, library) for gemm in gemms for library in gemm.libraries.values()}
    scons = [sys.executable, "-m", "SCons", "--directory", CHECKOUT, "arch=aarch64", *build_options]
    output_of(*scons, f"install_dir={folder}", f"build_dir={folder}", *targets)


def inner_loop(gemm: Gemm, compiled: Path) -> list[str]:
    """Of the stretches from a backward branch's target to the branch, the straight one with most multiplies."""
    listing = output_of("llvm-objdump-19", "--no-show-raw-insn", f"--disassemble-symbols={gemm.tile}", compiled)
    instructions = {int(address, 16): text for address, text in INSTRUCTION.findall(listing)}
    loops = []
    for end, text in instructions.items():
        if (branch := BRANCH.match(text)) and (start := int(branch[1], 16)) < end:
            body = [text for address, text in instructions.items() if start <= address < end]
            if count_multiplies(gemm, body) and not any(map(BRANCH.match, body)):
                loops.append([*body, re.sub(r"0x[0-9a-f]+ <.*", "loop", text)])
    if not loops:
        sys.exit(f"{gemm.tile} of {gemm.source} has no straight loop of {gemm.multiply}")
    return max(loops, key=lambda loop: count_multiplies(gemm, loop))


def count_multiplies(gemm: Gemm, loop: list[str]) -> int:
    return sum(text.startswith(gemm.multiply) for text in loop)


def cycles_per_iteration(loop: list[str], core: str) -> float:
    options = ["-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = output_of("llvm-mca-19", *options, stdin="\n".join(["loop:", *loop]))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def estimate_share(gemm: Gemm, core: str, folder: Path) -> float:
    library = gemm.libraries[core]
    loop = inner_loop(gemm, object_file(folder, gemm, library))
    multiplies, cycles = count_multiplies(gemm, loop), cycles_per_iteration(loop, core)
    share = multiplies / cycles / PEAK_MULTIPLIES_PER_CYCLE[core]
    counts = f"{multiplies} {gemm.multiply} of {len(loop)} instructions in {cycles:.1f} cycles"
    print(f"{gemm.name:5} {library} on {core}: an estimated {share:6.1%} of peak ({counts})")
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_options", nargs="*", metavar="OPTION=VALUE", help="passed to SCons")
    names = sorted({gemm.name for gemm in GEMMS})
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    gemms = [gemm for gemm in GEMMS if gemm.name in arguments.only]
    with tempfile.TemporaryDirectory() as folder:
        build(gemms, Path(folder), arguments.build_options)
        shares = [estimate_share(gemm, core, Path(folder)) for gemm in gemms for core in gemm.libraries]
    if min(shares) < REQUIRED_SHARE:
        sys.exit(f"expected at least {REQUIRED_SHARE:.0%} of peak")


if __name__ == "__main__":
    main()
