"""Make the example pictures, each beside the text that it holds: python examples/make_pictures.py"""

from pathlib import Path

import cifre
from cifre.reader import specimens

FOLDER = Path(__file__).parent

PAGES = {
    "numbers": specimens.page(10, ["ruled", "shadow"], lines=4),
    "desk": specimens.page(10, ["desk", "pencil"], lines=5),
}
TABLES = {"table": specimens.table(3, ["desk"], shape=(5, 4))}

for specimens_by_name, separator in ((PAGES, " "), (TABLES, "\t")):
    for name, specimen in specimens_by_name.items():
        specimen.image.save(FOLDER / f"{name}.jpg", quality=85)
        (FOLDER / f"{name}.txt").write_text("".join(separator.join(row) + "\n" for row in specimen.rows))

[page] = cifre.read(specimens.table(7, ["desk", "decimals", "header"], shape=(5, 4)).image)
page.overlay().save(FOLDER.parent / "docs" / "reading.jpg", quality=80)
