"""Print a GGUF language model's answer to a prompt, as it comes."""

import argparse
import re
import sys

from arm_compute_py.core.errors import Error
from arm_compute_py.llm import Sampler
from arm_compute_py.tools.language_models import add_context_length_option, language_model_from
from arm_compute_py.tools.options import add_context_options, add_json_option, whole_number
from arm_compute_py.tools.printing import print_json, printable

EXAMPLES = (
    'model.gguf "What is the capital of France?"',
    'model.gguf "Once upon a time" --raw --max-tokens 100 --seed 1',
)
# All but tabs and line feeds, since a model could be led to spell a terminal's commands.
CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", help="a .gguf file of the llama, qwen2 or qwen3 architecture, or hf://OWNER/REPO/FILE")
    parser.add_argument("prompt", help="the user's message, or - to read it from standard input")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--system", metavar="TEXT", help="a system message to put before it")
    form.add_argument("--raw", action="store_true", help="continue the prompt as it is, with no chat template")
    parser.add_argument("--max-tokens", type=whole_number, metavar="N", help="by default, until the model stops")
    group = parser.add_argument_group("sampling")
    group.add_argument(
        "--temperature", type=float, default=Sampler.temperature, metavar="T", help="0 is greedy (default: %(default)s)"
    )
    group.add_argument(
        "--top-k", type=whole_number, default=Sampler.top_k, metavar="K", help="0 is all (default: %(default)s)"
    )
    group.add_argument(
        "--top-p", type=float, default=Sampler.top_p, metavar="P", help="1 is all (default: %(default)s)"
    )
    group.add_argument("--seed", type=whole_number, help="the same one gives the same answer")
    add_context_length_option(parser)
    add_context_options(parser)
    add_json_option(parser)


def execute(arguments: argparse.Namespace) -> None:
    model = language_model_from(arguments)
    prompt = _standard_input() if arguments.prompt == "-" else arguments.prompt
    messages = [{"role": "system", "content": arguments.system}, {"role": "user", "content": prompt}]
    pieces = model.generate(
        prompt if arguments.system is None else messages,
        chat=False if arguments.raw else None,
        **{name: getattr(arguments, name) for name in ("max_tokens", "temperature", "top_k", "top_p", "seed")},
    )
    if arguments.json:
        print_json({"model": arguments.model, "text": "".join(pieces)})
    else:
        for piece in pieces:
            print(CONTROL_CHARACTER.sub(lambda found: printable(found[0]), piece), end="", flush=True)
        print()
    if len(model.tokens) == model.context_length:
        print(f"The answer has filled the context of {model.context_length:,} tokens.", file=sys.stderr)


def _standard_input() -> str:
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Error(f"standard input is not UTF-8 text: {error}") from error
