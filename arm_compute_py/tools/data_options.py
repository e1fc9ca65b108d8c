"""The options of commands that run a model on a folder of data."""

import argparse
import dataclasses
import math
from pathlib import Path

from arm_compute_py.graph import Preprocess
from arm_compute_py.tools.model_options import add_picture_options, preprocess_from
from arm_compute_py.tools.picture_files import find_files


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data", nargs="+", help="a folder of pictures, .npy or .npz files, or such files, folders and globs"
    )
    add_picture_options(parser, preset="plain")
    parser.set_defaults(preprocess=None)


def data_from(arguments: argparse.Namespace) -> str | list[str]:
    """A lone folder stays one, since its subfolders may be classes."""
    names: list[str] = arguments.data
    return names[0] if len(names) == 1 and Path(names[0]).is_dir() else find_files(names)


def stated_preprocess(arguments: argparse.Namespace) -> Preprocess | None:
    """None if no option states one: a guess would give wrong scales or figures, with no sign of it."""
    options = vars(arguments)
    if not arguments.preprocess and all(options[field.name] is None for field in dataclasses.fields(Preprocess)):
        return None
    return preprocess_from(argparse.Namespace(**options | {"preprocess": arguments.preprocess or "plain"}))


def share(text: str) -> float:
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not (0 <= value < 1 or (text.endswith("%") and value >= 0)):
        raise argparse.ArgumentTypeError(f"got {text!r}, expected a percentage such as 1%, or a fraction such as 0.01")
    return value
