"""Options that mean the same in every command."""

import argparse

from arm_compute_py.runtime import Context


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="report as JSON")


def add_context_options(
    parser: argparse.ArgumentParser, *, target: str = "cpu", targets: str = "cpu or opencl"
) -> None:
    parser.add_argument("--target", default=target, help=f"where to compute: {targets} (default: %(default)s)")
    parser.add_argument("--threads", type=positive_integer, metavar="N", help="CPU threads (default: the fast cores)")


def context_from(arguments: argparse.Namespace, *, tuner_file: str | None = None) -> Context:
    return Context(arguments.target, threads=arguments.threads, tuner_file=tuner_file)


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"got {text!r}, expected a whole number")
    return int(text)


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"got {text!r}, expected a positive integer")
    return int(text)
