"""Estimates how near the NEON gemm's inner loop comes to a Neoverse N1's peak, and fails under 90%.

It needs no Arm hardware: the build's own object file is disassembled, and llvm-mca simulates the loop. The estimate
assumes that every load hits the first-level cache.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
INSTRUCTION_SETS = ("armv8.0", "armv8.2")  # the baseline, and the one that an N1 loads
TILE = "tile_5x4"
CPU = "neoverse-n1"
PEAK_MULTIPLY_ADDS_PER_CYCLE = 2
REQUIRED_SHARE = 0.9
ITERATIONS = 200

INSTRUCTION = re.compile(r"^ *([0-9a-f]+):\s+(.*)$", re.MULTILINE)
BRANCH = re.compile(r"(?:b|b\.\w+|[ct]bn?z)\s.*?0x([0-9a-f]+) <")
LAST_LANE_MULTIPLY_ADD = re.compile(r"fmla\s.*\.s\[3\]")


def output_of(*command: object, stdin: str | None = None) -> str:
    return subprocess.run(list(map(str, command)), input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout


def disassemble(instruction_set: str, build_options: list[str]) -> dict[int, str]:
    """The tile's instructions by address."""
    with tempfile.TemporaryDirectory() as folder:
        panel = Path(folder, instruction_set, "panel.os")
        scons = [sys.executable, "-m", "SCons", "--directory", CHECKOUT, "arch=aarch64", *build_options]
        output_of(*scons, f"install_dir={folder}", f"build_dir={folder}", panel)
        listing = output_of("llvm-objdump-19", "--no-show-raw-insn", f"--disassemble-symbols={TILE}", panel)
    return {int(address, 16): text for address, text in INSTRUCTION.findall(listing)}


def by_lane_loop(instructions: dict[int, str]) -> list[str]:
    """The shortest stretch, from a backward branch's target to the branch, that multiplies by every lane."""
    loops = []
    for end, text in instructions.items():
        if (branch := BRANCH.match(text)) and (start := int(branch[1], 16)) < end:
            body = [text for address, text in instructions.items() if start <= address < end]
            if any(map(LAST_LANE_MULTIPLY_ADD.match, body)) and not any(map(BRANCH.match, body)):
                loops.append([*body, re.sub(r"0x[0-9a-f]+ <.*", "loop", text)])
    if not loops:
        sys.exit(f"{TILE} has no straight loop of by-lane multiply-adds")
    return min(loops, key=len)


def cycles_per_iteration(loop: list[str]) -> float:
    options = ["-mtriple=aarch64", f"-mcpu={CPU}", f"-iterations={ITERATIONS}"]
    report = output_of("llvm-mca-19", *options, stdin="\n".join(["loop:", *loop]))
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def estimate_share(instruction_set: str, build_options: list[str]) -> float:
    loop = by_lane_loop(disassemble(instruction_set, build_options))
    multiply_adds = sum(text.startswith("fmla") for text in loop)
    stack_accesses = sum("[sp" in text for text in loop)
    cycles = cycles_per_iteration(loop)
    share = multiply_adds / cycles / PEAK_MULTIPLY_ADDS_PER_CYCLE
    print(f"{instruction_set} {TILE}: {len(loop)} instructions, {multiply_adds} fmla, {stack_accesses} stack accesses")
    print(f"  estimated on {CPU}: {cycles:.1f} cycles, {share:.1%} of peak")
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build_options", nargs="*", metavar="OPTION=VALUE", help="passed to SCons")
    build_options = parser.parse_args().build_options
    if min(estimate_share(name, build_options) for name in INSTRUCTION_SETS) < REQUIRED_SHARE:
        sys.exit(f"expected at least {REQUIRED_SHARE:.0%} of peak")


if __name__ == "__main__":
    main()
