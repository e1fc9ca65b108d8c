"""Texts on which tokenizers tend to disagree."""

from hypothesis import strategies as st

SPACES = [" ", " ", " ", "  ", " " * 9, "\n", "\r\n", "\t", "\u00a0", "\u3000"]
WORDS = ["the", "The", "THE", "e", "t", "'s", "'LL", "camelCase", "é", "e\u0301", "Übung", "中文", "한", "ไทย"]
OTHERS = ["1", "12", "1234567", "½", ".", "!", "//", "$", "😀", "👩\u200d👧", "\x00", "<think>", "<|im_end|>", "</s>"]
texts = st.lists(st.sampled_from(SPACES + WORDS + OTHERS), max_size=30).map("".join)
