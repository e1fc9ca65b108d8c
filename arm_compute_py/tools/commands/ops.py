"""List the types that each Function takes on each back end."""

import argparse

from arm_compute_py import Error
from arm_compute_py.core.block_formats import BLOCK_FORMATS
from arm_compute_py.tools.options import add_json_option
from arm_compute_py.tools.printing import print_json, print_table
from arm_compute_py.validation.support import TARGETS, support_table

EXAMPLES = ("", "Convolution --json")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("filter", nargs="?", default="", help="only the Functions whose names hold this text")
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    table = {name: row for name, row in support_table().items() if arguments.filter.lower() in name.lower()}
    if not table:
        raise Error(f"no Function's name holds {arguments.filter!r}")
    if arguments.json:
        print_json(table)
    else:
        print_table(
            [("Function", *TARGETS), *((name, *map(_abbreviated, row.values())) for name, row in table.items())]
        )


def _abbreviated(types: list[str]) -> str:
    kinds = dict.fromkeys("blocks" if name in BLOCK_FORMATS else name for name in types)
    return " ".join(kinds).replace("float", "f").replace("uint", "u").replace("int", "i") or "-"
