"""Renders one chat template, as a script: a request comes as JSON on standard input, and the text leaves likewise.

jinja2's sandbox keeps a template from Python's insides, but not from looping for ever or filling the memory. Limits
on a process of its own do that. It imports nothing of ours, so that it starts quickly.
"""

import json
import resource
import signal
import sys
import time
from pathlib import Path
from typing import Any, NoReturn


def raise_exception(message: object) -> NoReturn:
    raise ValueError(message)


def to_json(value: object, **options: Any) -> str:
    """jinja2's own would escape for HTML."""
    return json.dumps(value, **{"ensure_ascii": False, **options})


def environment() -> Any:
    """With what templates may expect of Hugging Face's."""
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    sandbox.filters["tojson"] = to_json
    sandbox.globals.update(raise_exception=raise_exception, strftime_now=lambda pattern: time.strftime(pattern))
    return sandbox


def limit(cpu_seconds: float, memory_bytes: int) -> None:
    """From here on."""
    if sys.platform == "linux":  # macOS has no /proc, and is left with the limit on time
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        current, ceiling = resource.getrlimit(resource.RLIMIT_AS)
        if current == resource.RLIM_INFINITY or current > in_use + memory_bytes:
            resource.setrlimit(resource.RLIMIT_AS, (in_use + memory_bytes, ceiling))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process, even within one long operation
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def main() -> None:
    request = json.load(sys.stdin)
    sys.path[:] = request["import_path"]
    sandbox = environment()
    limit(request["cpu_seconds"], request["memory_bytes"])
    try:
        text = sandbox.from_string(request["source"]).render(request["variables"])
    except MemoryError:
        sys.exit(f"it needs more than {request['memory_bytes'] >> 20} MiB of memory")
    except Exception as error:
        sys.exit(f"{type(error).__name__}: {error!s:.300}")
    if len(text) > request["max_characters"]:
        sys.exit(f"it gives {len(text):,} characters, expected at most {request['max_characters']:,}")
    json.dump(text, sys.stdout)


if __name__ == "__main__":
    main()
