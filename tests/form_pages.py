"""Pages of a form made from given readings, so that tests of its logic need no model."""

from pathlib import Path

from cifre import Field, Form, Page
from cifre.reader.ink.marks import Box

EXAMPLES = Path(__file__).parents[1] / "examples" / "forms"


def field(text, confidence=0.995, **alternatives):
    """`field("1", 0.6, _7=0.3)` is a 1 that may be a 7. `?` is a word."""
    status = {"": "empty", "?": "other"}.get(text, "ok" if confidence >= 0.9 else "unsure")
    runners_up = tuple((key[1:].replace("_", "."), chance) for key, chance in alternatives.items())
    return Field(text.strip("?"), status, confidence, Box(0, 0, 9, 9), runners_up)


def checked(toml, *rows, file="a.jpg", **options):
    """The rows as the one table of a form with no picture. A row is a text, or a list of texts and fields."""
    form = Form.parse(f"[tables.t]\n{toml}")
    cells = [cell for row in rows for cell in (row.split(" ") if isinstance(row, str) else row)]
    fields = [field(cell) if isinstance(cell, str) else cell for cell in cells]
    blueprint = form.blueprint(len(rows) + form.tables[0].rows.count("skip"))
    return form.checked(
        blueprint.filled(Page(file, 1, (9, 9), one_row_per=form.one_row_per), fields), **options
    )
