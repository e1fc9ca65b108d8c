"""A conversation as tokens, by the file's chat template."""

import json
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from arm_compute_py.core.errors import Error, import_extra
from arm_compute_py.graph.importers.gguf import GgufFile
from arm_compute_py.llm.tokenizer import Tokenizer

CPU_SECONDS, WALL_SECONDS = 2, 60
MEMORY_BYTES = 256 << 20
# What a template may add to the messages.
MAX_ADDED_CHARACTERS = 1 << 20
# Unicode keeps these noncharacters for a program's own use.
ESCAPES = [chr(code) for code in range(0xFDD0, 0xFDF0)]


class ChatTemplate:
    """A template is a program by whoever made the file, so it runs in jinja2's sandbox, in a process with limits."""

    KEY = "tokenizer.chat_template"

    def __init__(self, file: GgufFile, tokenizer: Tokenizer) -> None:
        if self.KEY not in file.metadata:
            raise Error("the file has no chat template, expected a plain text to continue")
        self._source, self._tokenizer = file.value(self.KEY, str), tokenizer

    def encode(self, messages: Sequence[Mapping[str, Any]]) -> list[int]:
        """Up to where the assistant speaks. Only the template can spell a control token: messages stay text."""
        tokenizer, spelled = self._tokenizer, _as_json(messages)
        escape = next((one for one in ESCAPES if one not in spelled and one not in self._source), None)
        if escape is None:
            raise Error("the messages hold every noncharacter from U+FDD0 to U+FDEF, expected text")
        named = {"bos_token": tokenizer.start_id, "eos_token": tokenizer.end_id}
        variables: dict[str, Any] = {
            name: "" if index is None else tokenizer.spelling(index) for name, index in named.items()
        }
        variables |= {"messages": self._escaped(json.loads(spelled), escape), "add_generation_prompt": True}
        text = _render(self._source, variables, 4 * len(spelled) + MAX_ADDED_CHARACTERS)
        ids = tokenizer.encode(text, controls=True, escape=escape)
        # Many templates spell the start token themselves.
        return ids[1:] if tokenizer.adds_start and ids[1:2] == [tokenizer.start_id] else ids

    def _escaped(self, value: Any, escape: str) -> Any:
        if isinstance(value, list):
            return [self._escaped(item, escape) for item in value]
        if isinstance(value, dict):
            return {self._escaped(key, escape): self._escaped(item, escape) for key, item in value.items()}
        return self._tokenizer.escaped(value, escape) if isinstance(value, str) else value


def _as_json(messages: object) -> str:
    expected = 'expected a string, or a list of dicts with strings as "role" and "content"'
    if not (isinstance(messages, list | tuple) and messages and all(map(_is_message, messages))):
        raise Error(f"the prompt is {messages!r:.60}, {expected}")
    try:
        return json.dumps(list(map(dict, messages)), ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise Error(f"the messages are not plain data: {error}") from error


def _is_message(message: object) -> bool:
    return isinstance(message, Mapping) and all(isinstance(message.get(key), str) for key in ("role", "content"))


def _render(source: str, variables: Mapping[str, Any], max_characters: int) -> str:
    import_extra("jinja2", "llm")
    request = {
        "source": source,
        "variables": variables,
        "import_path": list(map(str, sys.path)),
        "cpu_seconds": CPU_SECONDS,
        "memory_bytes": MEMORY_BYTES,
        "max_characters": max_characters,
    }
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("render_template.py"))]
    try:
        child = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, timeout=WALL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Error(f"the chat template cannot be run: {error}") from error
    if child.returncode == -signal.SIGPROF:
        raise Error(f"the chat template failed: it ran for more than {CPU_SECONDS} s")
    if child.returncode:
        reason = child.stderr.decode(errors="replace").strip() or f"its process ended with status {child.returncode}"
        raise Error(f"the chat template failed: {reason[-500:]}")
    text: str = json.loads(child.stdout)
    return text
