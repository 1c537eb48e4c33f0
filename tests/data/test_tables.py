import numpy as np
import pandas
import pytest
from fuzzing import count_refusals, damaged_bytes

from cifre import data
from cifre.data.tables import read_csv, read_inputs
from cifre.errors import DataError
from cifre.nn.inputs import by_name

CLEAN = "length,width,species\n5.1,3.5,café\n7,-3.25,tea\n6.5,0.125,tea\n"
X, Y = [[5.1, 3.5], [7, -3.25], [6.5, 0.125]], ["café", "tea", "tea"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def table(tmp_path):
    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    {
        "clean": CLEAN,
        "semicolons": CLEAN.replace(",", ";"),
        "decimal commas": EUROPEAN,
        "quoted decimal commas": 'length,width,species\n"5,1","3,5",café\n7,"-3,25",tea\n"6,5","0,125",tea',
        "tabs": CLEAN.replace(",", "\t"),
        "byte-order mark": "\ufeff" + CLEAN,
        "Windows": EUROPEAN.replace("\n", "\r\n"),
        "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
        "empty last column": CLEAN.replace("\n", ",\n"),
        "title": "Spring survey,,\n\n" + CLEAN,
        "separator line": "sep=;\n" + EUROPEAN,
        "spaces": CLEAN.replace(",", " , "),
        "no heading": CLEAN.partition("\n")[2],
        "pandas index": ",length,width,species\n0,5.1,3.5,café\n1,7,-3.25,tea\n2,6.5,0.125,tea\n",
        "accents as macOS stores them": CLEAN.replace("é", "e\u0301"),
    }.items(),
    ids=lambda item: item[0],
)
def test_a_table_reads_the_same_however_it_was_saved(table, content):
    x, y = read_csv(table(content[1])).samples
    np.testing.assert_array_equal(x, np.float32(X))
    assert y.tolist() == Y


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("7,", ","), "line 3 has no value in the column 'length'"),
        (CLEAN.replace("7,", "NaN,"), "line 3 has no value in the column 'length'"),
        (CLEAN.replace("7,", "7 cm,"), "line 3 has '7 cm' in the column 'length'"),
        (CLEAN.replace("7,", "1e99,"), "line 3 has '1e99'"),
        (CLEAN.replace("café", ""), "line 2 has no value in the target column"),
        (CLEAN.replace("0.125,tea", "0.125,Tea"), "line 3 has the class 'tea' and line 4 has 'Tea'"),
        (CLEAN.replace("café", "#NV"), "line 2 has no value in the target column"),
        (CLEAN.replace("5.1", "five"), "line 2 has 'five' in the column 'length'"),
        ("name,size,kind\nAnn,1,a\nBo,2,b\n", "'name' has 2 different texts"),
        (CLEAN + "1,2,tea,4\n", "line 5 has 4 cells"),
        (EUROPEAN.replace("7;", "7.5;"), "use one decimal mark"),
        ("a;b\n1.250;1\n2.500;0\n", "could mean thousands or decimals"),
        ("a,price\n1,2.5\n2,n/a\n", "'n/a', which is not a plain number"),
        ("a,price\n1,$25\n2,$30\n", "'.25', which is not a plain number"),
        (CLEAN.encode("cp1252"), "save it as CSV UTF-8"),
        (CLEAN.encode("utf-16"), "save it as CSV UTF-8"),
        ("length,width\n", "at least two rows"),
        ("", "no table"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(table, content, cause):
    with pytest.raises(DataError, match=cause):
        data.load(table(content))


@pytest.mark.parametrize(
    ("heading", "options", "columns", "target"),
    [
        ("a,b,c", {}, ("a", "b"), "c"),
        ("Label,b,c", {}, ("b", "c"), "Label"),
        ("x,y,kind", {}, ("x", "y"), "kind"),
        ("id,b,c", {}, ("b",), "c"),
        ("Nr.,sample_id,c", {"target": "Nr."}, ("c",), "Nr."),
        ("a,b,c", {"target": "A"}, ("b", "c"), "a"),
        ("a,b,c", {"target": "2", "ignore": ["a"]}, ("c",), "b"),
    ],
)
def test_choosing_columns(table, heading, options, columns, target):
    dataset = data.load(table(f"{heading}\n1,2,3\n4,5,6\n"), **options)
    assert (dataset.columns, dataset.target) == (columns, target)


def barrels(count=12):
    rows = [f"{n + 301},{n * n % 7},{['oak', 'steel', 'clay'][n % 3]},{'ab'[n // 6]}\n" for n in range(count)]
    return "Lot,acid,barrel,kind\n" + "".join(rows)


def test_words_become_flags_and_a_counting_column_is_left_out(table):
    (x, _), columns, _ = read_csv(table(barrels()))
    assert columns == ("acid", "barrel=clay", "barrel=oak", "barrel=steel")
    assert x[:3].tolist() == [[0, 0, 1, 0], [1, 0, 0, 1], [4, 1, 0, 0]]
    assert read_inputs(table("barrel;acid\nsteel;2,5\n"), columns).tolist() == [[2.5, 0, 0, 1]]
    with pytest.raises(DataError, match=r"line 2 has 'glass' .* knows only clay, oak, steel"):
        read_inputs(table("barrel,acid\nglass,2\n"), columns)


@pytest.mark.parametrize(
    ("heading", "row", "columns"),
    [
        ("region,2020,trend\n", "{a},{n},{b}", ("2020", "region=clay", "region=oak")),
        (",soil (a=b),kind\n", "{n},{a},{b}", ("soil (a=b)=clay", "soil (a=b)=oak")),
        ("", "{a},{b}", ("1=clay", "1=oak")),
    ],
)
def test_headings_above_words(table, heading, row, columns):
    rows = [row.format(a=["oak", "clay"][n % 2], b=["up", "down"][n // 7], n=n * n) for n in range(14)]
    path = table(heading + "\n".join(rows))
    (x, _), found, _ = read_csv(path)
    assert (len(x), found) == (14, columns)
    np.testing.assert_array_equal(read_inputs(path, columns), x)


def test_a_data_frame_gives_the_same_inputs_as_its_file(table):
    (x, _), columns, _ = read_csv(path := table(barrels()))
    np.testing.assert_array_equal(by_name(pandas.read_csv(path), {"trained_on": {"columns": columns}}), x)


def test_inputs_of_one_column_and_of_other_headings(table):
    assert read_inputs(table("x\n1\n2.5\n"), ["x"]).tolist() == [[1], [2.5]]
    with pytest.raises(DataError, match="other headings, or none"):
        read_inputs(table("id,length,width\n1,2,3\n"), ["1", "2"])


def test_a_counting_column_stays_when_the_target_is_an_amount(table):
    rows = "".join(f"{year},{year % 3},{year / 7}\n" for year in range(2000, 2020))
    assert read_csv(table("year,plot,height\n" + rows)).columns == ("year", "plot")


def test_an_unknown_column_is_answered_with_the_known_ones(table):
    with pytest.raises(DataError, match="no column 'kind' among length, width, species"):
        data.load(table(CLEAN), target="kind")


def test_single_letters_may_differ_by_case_alone(table):
    assert read_csv(table("ink,letter\n1,a\n2,A\n")).samples.y.tolist() == ["a", "A"]


@pytest.mark.parametrize("heading", [True, False])
def test_kaggles_layout_gives_pictures(table, heading):
    x, y = data.mnist().x_test[:10], data.mnist().y_test[:10]
    rows = [["label", *(f"pixel{i}" for i in range(784))]] * heading
    rows += np.column_stack([y, x.reshape(10, -1)]).tolist()
    dataset = data.load(table("\n".join(",".join(map(str, row)) for row in rows)))
    pictures, labels = dataset.unseen_by({})
    assert (pictures.shape, pictures.dtype) == (x.shape, np.uint8)
    assert dict(zip(map(bytes, pictures), labels, strict=True)) == dict(zip(map(bytes, x), y, strict=True))


@pytest.mark.parametrize("content", [CLEAN, EUROPEAN, "1,2,3\n4,5,6\n7,8,9.5\n"])
def test_damaged_tables_give_only_clear_errors(tmp_path, content):
    assert count_refusals(data.load, tmp_path / "table.csv", damaged_bytes(content.encode(), 150)) > 50
