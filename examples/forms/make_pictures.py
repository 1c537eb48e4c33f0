"""Make the blank forms, the roster and the filled-in photos in this folder."""

from pathlib import Path

import numpy as np

from cifre import Form
from cifre.reader.forms import specimens

HERE = Path(__file__).parent

rng = np.random.default_rng(0)
roster = [f"{number:06}" for number in sorted(rng.choice(400_000, 30, replace=False))]
(HERE / "roster.csv").write_text("\n".join(["student", *roster, ""]))
specimens.exam_cover().save(HERE / "exam.png", optimize=True)
specimens.logbook().save(HERE / "logbook.png", optimize=True)

exams = [specimens.exam_answers(rng, roster) for _ in range(3)]
exams[2]["total"] = str(int(exams[2]["total"]) + 10)  # the marker's slip
for name, pages in (("exam", exams), ("logbook", [specimens.logbook_answers(rng)])):
    form = Form.load(HERE / f"{name}.toml")
    (HERE / f"{name}s").mkdir(exist_ok=True)
    for number, answers in enumerate(pages, 1):
        photo = specimens.photographed(specimens.filled_in(form, answers, number), number)
        (HERE / f"{name}s" / f"{number}.jpg").write_bytes(photo)
