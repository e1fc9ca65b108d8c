"""What a run was asked for and what it found, as JSON and as JUnit XML."""

import json
import os
import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from arm_compute_py.core.errors import Error, naming, require_choice
from arm_compute_py.core.files import write_atomically
from arm_compute_py.validation.case import short_id
from arm_compute_py.validation.registry import MODES

REPORT_VERSION = 1
STATUSES = ("passed", "failed", "skipped")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """All that decides which cases run, and what they give.

    Args:
        mode: "precommit" or "nightly".
        ggml_cases: The path of a table of ggml's operators, whose rows are then the cases.
        filters: Only the cases whose ids hold one of these texts run.
        skips: Those whose ids hold one of these count as skipped.
        sample: Thins the cases to this many for each Function and variant.
        seed: Of the operands' values. The cases themselves never change.
        target: As a `Context` takes it.
        instruction_set: Of the CPU's kernels. The default is the best.
        threads: On the CPU, results with this many must equal those with one. An odd count leaves uneven pieces.
    """

    mode: str = "precommit"
    ggml_cases: str | None = None
    filters: Sequence[str] = ()
    skips: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    target: str = "cpu"
    instruction_set: str | None = None
    threads: int = 3

    def __post_init__(self) -> None:
        require_choice("mode", self.mode, MODES)
        for name, least in (("seed", 0), ("threads", 1), ("sample", 1)):
            value = getattr(self, name)
            if not (isinstance(value, int) and value >= least) and (name, value) != ("sample", None):
                raise Error(f"{name} is {value!r}, expected an integer of at least {least}")
        if self.ggml_cases is not None:
            object.__setattr__(self, "ggml_cases", str(self.ggml_cases))
        for name in ("filters", "skips"):
            texts = getattr(self, name)
            object.__setattr__(self, name, (texts,) if isinstance(texts, str) else tuple(texts))


@dataclass
class Result:
    """Of one case, over all its variants."""

    id: str
    failures: list[str] = field(default_factory=list)
    skipped: str | None = None
    """The reason."""
    variants: list[str] = field(default_factory=list)
    seconds: float | None = None
    """In the kernels of one run, with the variants that the library chose and on one CPU thread."""

    @property
    def function(self) -> str:
        return self.id.partition("(")[0]

    @property
    def status(self) -> str:
        return "failed" if self.failures else "skipped" if self.skipped else "passed"


@dataclass
class Report:
    settings: Settings
    environment: dict[str, str | None]
    """The library, the system, the CPU and any GPU with its driver."""
    variants: list[str]
    """All that the device can run."""
    planned: int
    """How many results a finished run has."""
    results: list[Result] = field(default_factory=list)

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(result.status for result in self.results)
        return {status: counted[status] for status in STATUSES}

    @property
    def summary(self) -> str:
        return ", ".join(f"{count} {status}" for status, count in self.counts.items())

    @property
    def unreached_variants(self) -> list[str]:
        return sorted(set(self.variants).difference(*(result.variants for result in self.results)))

    def repeat_command(self, result: Result) -> str:
        """Runs that case alone, with the same data and kernels."""
        settings = replace(self.settings, instruction_set=self.environment.get("instruction_set"))
        words = ["arm-compute", "validate", "--filter", short_id(result.id)]
        for name in ("mode", "ggml_cases", "seed", "target", "instruction_set", "threads"):
            if (value := getattr(settings, name)) != getattr(Settings, name):
                words += [f"--{name.replace('_', '-')}", str(value)]
        return shlex.join(words)

    def to_json(self) -> dict[str, Any]:
        return {
            "version": REPORT_VERSION,
            "settings": vars(self.settings),
            "environment": self.environment,
            "variants": self.variants,
            "planned": self.planned,
            "counts": self.counts,
            "results": [{"status": result.status, **vars(result)} for result in self.results],
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, json.dumps(self.to_json()).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        with naming(path):
            try:
                saved = json.loads(Path(path).read_bytes())
                require_choice("the report's version", saved["version"], [REPORT_VERSION])
                results = [_loaded_result(result) for result in saved["results"]]
                settings, environment = Settings(**saved["settings"]), dict(saved["environment"])
                return cls(settings, environment, list(saved["variants"]), int(saved["planned"]), results)
            except OSError as error:
                raise Error(f"cannot be read: {error.strerror}") from error
            except (ValueError, TypeError, KeyError, RecursionError) as error:
                raise Error(f"is not a validation report ({type(error).__name__}: {error})") from error

    def save_junit(self, path: str | os.PathLike[str]) -> None:
        counts = self.counts
        totals = {"tests": len(self.results), "failures": counts["failed"], "errors": 0, "skipped": counts["skipped"]}
        root = ElementTree.Element("testsuites")
        suite = _child(root, "testsuite", name=f"arm-compute {self.settings.mode}", **totals)
        properties = _child(suite, "properties")
        for name, value in (vars(self.settings) | self.environment).items():
            if value not in (None, ()):
                _child(properties, "property", name=name, value=value)
        for result in self.results:
            case = _child(
                suite, "testcase", classname=result.function, name=result.id, time=f"{result.seconds or 0:.9f}"
            )
            if result.failures:
                failure = _child(case, "failure", message=result.failures[0])
                failure.text = _xml_text("\n".join([*result.failures, self.repeat_command(result)]))
            elif result.skipped:
                _child(case, "skipped", message=result.skipped)
        ElementTree.indent(root)
        write_atomically(path, ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _loaded_result(saved: dict[str, Any]) -> Result:
    failures, variants = (list(map(str, saved[name])) for name in ("failures", "variants"))
    seconds = None if saved["seconds"] is None else float(saved["seconds"])
    return Result(str(saved["id"]), failures, saved["skipped"], variants, seconds)


def _child(parent: ElementTree.Element, tag: str, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {name: _xml_text(str(value)) for name, value in attributes.items()})


def _xml_text(text: str) -> str:
    """A driver's build log may hold control characters, which XML cannot."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)
