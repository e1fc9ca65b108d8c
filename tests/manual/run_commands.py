"""Runs the manual's `arm-compute` commands in the current folder, on stand-ins for their files.

The program is the one on PATH. Every command that it has must be among them.
"""

import re
import subprocess
import sys

from pages import FOLLOWED, PAGES, ROOT, blocks

from arm_compute_py.tools.cli import command_names

sys.path.extend(str(ROOT / "tests" / folder) for folder in ("graph", "llm"))
import stand_ins

# These take minutes, need the reports of two such runs, or download a model.
LEFT_OUT = re.compile(r"validate$|--mode nightly|--compare|hf://")


def commands():
    """Without comments, and without the other programs that follow some."""
    scripts = (script for page in PAGES if page not in FOLLOWED for script in blocks(page, "sh"))
    lines = re.findall(r"^arm-compute .*", "".join(scripts).replace("\\\n", ""), re.MULTILINE)
    bare = (re.split(" +# | && ", line)[0] for line in lines)
    return [command for command in dict.fromkeys(bare) if not LEFT_OUT.search(command)]


if __name__ == "__main__":
    stand_ins.write_all()
    for command in commands():
        print(command, flush=True)
        result = subprocess.run(command, shell=True, stdout=subprocess.PIPE, text=True)
        if result.returncode:
            sys.exit(f"{result.stdout}it ended with status {result.returncode}")
    if missing := set(command_names()) - {command.split()[1] for command in commands()}:
        sys.exit(f"the manual has no sample that runs {', '.join(sorted(missing))}")
