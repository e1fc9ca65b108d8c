"""Prints results as the Markdown tables of the manual."""


def print_row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_heading(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles))
