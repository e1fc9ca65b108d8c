"""A module for each kernel family: what it computes, and its table of variants."""
