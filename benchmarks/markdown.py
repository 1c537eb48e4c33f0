"""Printing figures as the tables that go in the docs."""


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """Floats get three significant digits."""
    texts = (f"{float(f'{cell:.3g}'):,g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)
