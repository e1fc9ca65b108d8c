"""The `arm-compute` command."""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from arm_compute_py import Error, __version__
from arm_compute_py.tools import commands
from arm_compute_py.tools.printing import printable

PROGRAM = "arm-compute"
SIGNAL_STATUS = 128  # plus its number, as shells report a process that a signal ended


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0 for success, 1 for an `Error` or a failed check. Wrong usage exits with 2."""
    argv = sys.argv[1:] if argv is None else argv
    arguments = _parser(argv).parse_args(argv)
    try:
        status: int | None = arguments.execute(arguments)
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


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=PROGRAM, description="Neural networks on Arm CPUs and OpenCL GPUs.")
    parser.add_argument("--version", action="version", version=f"{PROGRAM} {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    # Only the command that is asked for is imported.
    for name in argv[:1] if argv and argv[0] in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name}")
        description = command.__doc__ or ""
        subparser = subparsers.add_parser(name, help=description.partition("\n")[0], description=description)
        command.add_arguments(subparser)
        subparser.set_defaults(execute=command.execute)
    return parser
