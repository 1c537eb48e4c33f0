import pytest
from form_pages import field

from cifre import Table
from cifre.reader.columns import with_column_doubts


def judged(column, odd_one):
    table = Table(tuple((cell,) for cell in (*map(field, column.split()), odd_one)))
    *others, [last] = with_column_doubts(table).rows
    assert {cell.status for [cell] in others} <= {"ok", "empty"}
    return last


@pytest.mark.parametrize(
    ("column", "text", "confidence", "status"),
    [
        ("3.96 1.42 .86 2,42 4.98", "189", 0.99, "unsure"),
        ("3.96 1.42 .86 2,42 4.98", ".89", 0.95, "ok"),
        ("21 37 65 40 27", "137", 0.95, "unsure"),
        ("21 37 65 40 27", "137", 0.9999, "ok"),
        ("2 37 650 45 27", "1370", 0.95, "ok"),
        ("21 37", "1.37", 0.95, "ok"),
    ],
)
def test_a_cell_unlike_its_column_needs_more_confidence(column, text, confidence, status):
    assert judged(column, field(text, confidence)).status == status


def test_the_runner_up_with_the_columns_shape_is_suggested():
    cell = judged("3.96 1.42 .86 2,42 4.98", field("189", 0.95, _180=0.03, _1_89=0.01))
    assert (cell.text, cell.suggestion) == ("189", "1.89")
    assert "decimals differ" in cell.reason
