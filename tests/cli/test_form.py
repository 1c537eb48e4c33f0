from pathlib import Path

from form_pages import EXAMPLES


def test_a_draft_is_renamed_checked_and_used(command):
    assert command("form", "draft", EXAMPLES / "exam.png", "-o", "exam.toml")[0] == 0
    assert sorted(path.name for path in Path().iterdir()) == [
        "exam.overlay.jpg",
        "exam.reference.png",
        "exam.toml",
    ]
    assert command("form", "draft", EXAMPLES / "exam.png", "-o", "exam.toml")[0] == 2

    form, overlay = Path("exam.toml"), Path("exam.overlay.jpg").read_bytes()
    form.write_text(
        form.read_text().replace(".field1", ".student").replace('"r1 .. r7"', '"q1 .. q6", "total"')
    )
    status, out, _ = command("form", "check", form)
    assert (status, "rows: q1, q2, q3, q4, q5, q6, total" in out) == (0, True)
    assert Path("exam.overlay.jpg").read_bytes() != overlay

    Path("1.jpg").write_bytes((EXAMPLES / "exams" / "1.jpg").read_bytes())
    status, out, _ = command("read", ".", "--form", form, "--one-row-per", "page")
    heading, _row = out.splitlines()
    assert (status, heading) == (0, "file,page,status,student,q1,q2,q3,q4,q5,q6,total,reason")
