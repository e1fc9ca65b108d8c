"""The `arm-compute` command."""

import argparse
import importlib
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from types import ModuleType

from arm_compute_py import Error, __version__
from arm_compute_py.tools import commands
from arm_compute_py.tools.printing import printable

PROGRAM = "arm-compute"
SIGNAL_STATUS = 128  # plus its number, as shells report a process that a signal ended


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0 for success, 1 for an `Error` or a failed check. Wrong usage exits with 2."""
    argv = sys.argv[1:] if argv is None else argv
    # Only the command that is asked for is imported. Anything else ends in the overview's help or its complaint.
    command = _command(argv[0] if argv and argv[0] in command_names() else _overview().parse_args(argv).command)
    parser = argparse.ArgumentParser(prog=f"{PROGRAM} {argv[0]}", description=command.__doc__)
    command.add_arguments(parser)
    arguments = parser.parse_intermixed_args(argv[1:])
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a board's terminal may know only ASCII
    try:
        status: int | None = command.execute(arguments)
        sys.stdout.flush()
    except Error as error:
        print(f"{PROGRAM}: error:", *map(printable, str(error).splitlines()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return SIGNAL_STATUS + signal.SIGINT
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return SIGNAL_STATUS + signal.SIGPIPE
    return status or 0


def command_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(commands.__path__)]


def _command(name: str) -> ModuleType:
    return importlib.import_module(f"{commands.__name__}.{name}")


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=PROGRAM, description="Neural networks on Arm CPUs and OpenCL GPUs.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    subparsers = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name in command_names():
        subparsers.add_parser(name, help=(_command(name).__doc__ or "").partition("\n")[0])
    return parser
