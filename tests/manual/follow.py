"""Follows a page in the current folder as its reader would: runs its Python and its commands, and makes its edits."""

import argparse
import subprocess
import sys
from pathlib import Path

from pages import BLOCK, text_of


def edit(diff):
    """Its first line names a file, and its second is the one there that the others go after."""
    heading, anchor, *added = diff.splitlines(keepends=True)
    path = Path(heading.removeprefix("---").strip())
    lines = path.read_text().splitlines(keepends=True)
    after = lines.index(anchor[1:]) + 1
    lines[after:after] = [line.removeprefix("+") for line in added]
    path.write_text("".join(lines))


def follow(text):
    names = {"__name__": "__main__"}
    steps = {
        "diff": edit,
        "python": lambda code: exec(code, names),
        "sh": lambda code: subprocess.run(["bash", "-exc", code], check=True),
    }
    for language, code in BLOCK.findall(text):
        steps[language](code)
        sys.stdout.flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", help="its path in the checkout")
    parser.add_argument("heading", nargs="?", default="", help="where to start")
    arguments = parser.parse_args()
    text = text_of(arguments.page)
    follow(text[text.index(arguments.heading) :])
