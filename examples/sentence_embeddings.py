"""Ranks sentences by how near their meaning is to a query's, with MiniLM as its publisher exported it."""

import argparse
import sys
from collections.abc import Sequence

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

import arm_compute_py as acl
from arm_compute_py.core.data_types import Array
from arm_compute_py.tools.options import add_context_options, context_from
from arm_compute_py.tools.printing import print_table

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
QUERY = "How can I make my model run faster on a phone?"
SENTENCES = (
    "The soup needs more salt.",
    "Quantizing a neural network speeds it up on mobile processors.",
    "The train to the coast leaves at noon.",
    "My battery is flat by the evening.",
)


class Embedder:
    def __init__(self, *, int8: bool = False, context: acl.Context | None = None) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
        model = hf_hub_download(REPOSITORY, "onnx/model_quantized.onnx" if int8 else "onnx/model.onnx")
        self.network = acl.load(model, context=context)

    def tokenize(self, sentences: Sequence[str]) -> dict[str, Array]:
        """Padded only to the longest, since the network takes any shape."""
        encodings = self.tokenizer.encode_batch(list(sentences), padding=Padding(), truncation=Truncation(MAX_TOKENS))
        return {
            "input_ids": np.array([encoding.ids for encoding in encodings], np.int64),
            "attention_mask": np.array([encoding.attention_mask for encoding in encodings], np.int64),
            "token_type_ids": np.array([encoding.type_ids for encoding in encodings], np.int64),
        }

    def embed(self, sentences: Sequence[str]) -> Array:
        """A unit vector for each, along the mean of its tokens' states."""
        tokens = self.tokenize(sentences)
        states = self.network.run(tokens)["last_hidden_state"]
        sums = states.sum(axis=1, where=tokens["attention_mask"][..., None] == 1)
        vectors: Array = sums / np.linalg.norm(sums, axis=1, keepdims=True)
        return vectors


def main(arguments: argparse.Namespace) -> None:
    embedder = Embedder(int8=arguments.int8, context=context_from(arguments))
    vectors = embedder.embed([arguments.query, *arguments.sentences])
    ranked = sorted(zip(vectors[1:] @ vectors[0], arguments.sentences, strict=True), reverse=True)
    print_table([("cosine", arguments.query), *((f"{cosine:6.3f}", sentence) for cosine, sentence in ranked)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query", nargs="?", default=QUERY)
    parser.add_argument("sentences", nargs="*", default=SENTENCES, metavar="sentence")
    parser.add_argument("--int8", action="store_true", help="use the quantized model")
    add_context_options(parser)
    try:
        main(parser.parse_args())
    except acl.Error as error:
        sys.exit(f"error: {error}")
