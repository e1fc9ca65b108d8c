"""The manual's pages, and the blocks of code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "examples/**/*.md")
    for path in ROOT.glob(pattern)
)
# These take minutes or change files, so CI's `manual` stage follows them, and no test does.
FOLLOWED = {"CONTRIBUTING.md", "docs/tutorial.md"}
# A block that cannot run alone opens with "python excerpt".
BLOCK = re.compile(r"^```([\w ]+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [code for found, code in BLOCK.findall(text_of(page)) if found == language]
