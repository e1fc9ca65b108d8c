"""The `arm-compute` command."""

import argparse
import errno
import importlib
import io
import os
import pkgutil
import shutil
import signal
import sys
import textwrap
from collections.abc import Sequence
from types import ModuleType

from arm_compute_py import Error, __version__
from arm_compute_py.tools import commands
from arm_compute_py.tools.printing import PROGRAM, print_error

SIGNAL_STATUS = 128  # plus its number, as shells report a process that a signal ended


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0 for success, 1 for an `Error` or a failed check. Wrong usage exits with 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a board's terminal may know only ASCII
    try:
        try:
            return _execute(sys.argv[1:] if argv is None else argv) or 0
        finally:
            print(end="", flush=True)
    except Error as error:
        print_error(error)
    except MemoryError:
        print_error("out of memory")
    except KeyboardInterrupt:
        return SIGNAL_STATUS + signal.SIGINT
    except BrokenPipeError:  # the reader, such as `head`, has left
        _drop_output()
        return SIGNAL_STATUS + signal.SIGPIPE
    except OSError as error:
        print_error(error)
        if error.errno == errno.ENOSPC:
            _drop_output()
    return 1


def _execute(argv: Sequence[str]) -> int | None:
    # Only the command that is asked for is imported. Anything else ends in the overview's help or its complaint.
    name = argv[0] if argv and argv[0] in command_names() else _overview().parse_args(argv).command
    status: int | None = _command(name).execute(parser_of(name).parse_intermixed_args(argv[1:]))
    return status


def _drop_output() -> None:
    """Python would fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def parser_of(name: str) -> argparse.ArgumentParser:
    command, width = _command(name), max(shutil.get_terminal_size().columns - 2, 20)
    examples = [f"  {PROGRAM} {name} {example}".rstrip() for example in getattr(command, "EXAMPLES", ())]
    parser = argparse.ArgumentParser(
        prog=f"{PROGRAM} {name}",
        description="\n\n".join(textwrap.fill(part, width) for part in (command.__doc__ or "").split("\n\n")),
        epilog="\n".join(["examples:", *examples]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    return parser


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{name}")


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=PROGRAM,
        description="Neural networks on Arm CPUs and OpenCL GPUs.",
        epilog=f"{PROGRAM} COMMAND --help has a command's options and examples.",
    )
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name in command_names():
        subparsers.add_parser(name, help=(_command(name).__doc__ or "").partition("\n")[0])
    return parser
