"""A form: what is written where on a page, and what may be written there."""

import os
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path, PurePath
from typing import Any, cast, get_args

import tomli_w

from cifre.errors import PictureError, SettingError
from cifre.files import StrPath
from cifre.reader.forms import parsing
from cifre.reader.forms.blueprint import SKIP, Blueprint, FormTable
from cifre.reader.forms.equations import ANY
from cifre.reader.forms.keys import Section
from cifre.reader.forms.reference import Reference
from cifre.reader.forms.rosters import inline_rosters
from cifre.reader.forms.sums import check_sums, recheck
from cifre.reader.layout.plan import MAX_FIELDS
from cifre.reader.numbers import Notation
from cifre.reader.results import Page, Unit

VERSION = 1
LONGEST_TEXT = 2_000_000


class Form:
    """The text of a form file and its reference picture, checked. Make one with `load` or `parse`."""

    def __init__(self, text: str, reference: bytes | None = None) -> None:
        self.text, self.reference = text, reference
        top = _document(text)
        if "picture" in top and reference is None:
            raise top.error("picture", "is named, but no picture was given with the form")
        fields, tables = (
            top.sections("fields", parsing.FIELD_KEYS),
            top.sections("tables", parsing.TABLE_KEYS),
        )
        if fields and reference is None:
            raise top.error(
                "fields", 'need a picture to refer to: put picture = "..." at the top of the file'
            )
        self.fields = [parsing.field_in(n, s) for n, s in fields.items() if not s.flag("skip")]
        self.tables = [
            parsing.table_in(n, s, bool(reference)) for n, s in tables.items() if not s.flag("skip")
        ]
        self.skipped = {
            s.path: parsing.box_in(s)
            for s in (*fields.values(), *tables.values())
            if s.flag("skip") and reference
        }
        """Places where the picture may show writing that other pages lack."""
        self.equations = parsing.equations_in(top)
        if not self.fields and not self.tables:
            raise top.error("tables", "and fields are missing: add a section such as [tables.marks]")
        if len(self.fields) + sum(len(table.cells) for table in self.tables) > MAX_FIELDS:
            raise top.error("tables", f"hold more than the limit of {MAX_FIELDS} cells")
        self.one_row_per = self._unit(top)
        self.blueprint = lru_cache(maxsize=64)(self._blueprint)
        """For a page whose tables have so many rows, skipped ones included. By default, as named."""
        self.blueprint()

    @classmethod
    def load(cls, path: StrPath) -> "Form":
        """Read a form file, with the picture and the rosters that it names. They lie beside it."""

        def beside(name: str) -> bytes:
            return _content(Path(path).parent / name)

        content = _content(Path(path))
        try:
            top = _document(text := content.decode("utf-8-sig"))
            picture = top.text("picture")
            with top.naming("picture"):
                reference = beside(picture) if "picture" in top else None
            return cls._prepared(text, reference, beside)
        except UnicodeDecodeError:
            raise SettingError(f"{os.fspath(path)}: a form is a text file saved as UTF-8") from None
        except SettingError as error:
            raise SettingError(f"{os.fspath(path)}: {error}") from None

    @classmethod
    def parse(
        cls, text: str, reference: bytes | None = None, rosters: Mapping[str, bytes] | None = None
    ) -> "Form":
        """Make a form from its text, its picture, and its rosters by file name. This opens no file."""

        def given(name: str) -> bytes:
            if not rosters or (name := PurePath(name).name) not in rosters:
                raise SettingError(f"{name} was not given with the form")
            return rosters[name]

        return cls._prepared(text, reference, given)

    @classmethod
    def _prepared(cls, text: str, reference: bytes | None, content_of: Callable[[str], bytes]) -> "Form":
        top = _document(text)
        form = cls(tomli_w.dumps(top.values) if inline_rosters(top, content_of) else text, reference or None)
        form.printed  # noqa: B018 (a picture that is of no use is reported now, not at the first page)
        return form

    @cached_property
    def printed(self) -> Reference | None:
        """What the picture shows, made ready for aligning pages to it."""
        try:
            return (
                Reference(self.reference, self.fields, self.tables, self.skipped) if self.reference else None
            )
        except PictureError as error:
            raise SettingError(str(error)) from None

    def checked(self, page: Page, locale: str | None = None, min_confidence: float | None = None) -> Page:
        """A page of bare readings, with the form's rules and sums applied."""
        blueprint = self._blueprint_of(page)
        fields, notation = list(page.fields), Notation.of(locale)
        return blueprint.filled(
            page, check_sums(fields, blueprint.rules, blueprint.sums, notation, min_confidence)
        )

    def valued(self, page: Page, locale: str | None = None) -> Page:
        """The page with its values and names worked out again, as after corrections or an added row."""
        blueprint, notation = self._blueprint_of(page), Notation.of(locale)
        pairs = zip(blueprint.rules, page.fields, strict=True)
        return blueprint.filled(page, [rule.valued(field, notation) for rule, field in pairs])

    def rechecked(self, page: Page, locale: str | None = None) -> Page:
        """A valued page that a person has corrected, with a `reason` wherever a rule or sum still fails."""
        blueprint = self._blueprint_of(page)
        return page.with_fields(
            recheck(list(page.fields), blueprint.rules, blueprint.sums, Notation.of(locale))
        )

    def check_unit(self, unit: Unit) -> None:
        if unit == "page" and any(ANY in table.rows for table in self.tables):
            raise SettingError("a page cannot be one row while a table may have any number of rows")

    def _blueprint_of(self, page: Page) -> Blueprint:
        pairs = zip(page.tables, self.tables, strict=True)
        return self.blueprint(*(len(table.rows) + spec.rows.count(SKIP) for table, spec in pairs))

    def _blueprint(self, *row_counts: int) -> Blueprint:
        tables = list(map(FormTable.stretched, self.tables, row_counts)) or self.tables
        return Blueprint(self.fields, tables, self.equations)

    def _unit(self, top: Section) -> Unit:
        is_list = any(
            ANY in table.rows or len(table.read_columns) > 1 < len(table.read_rows) for table in self.tables
        )
        unit = top.text("one_row_per", "row" if is_list else "page")
        if unit not in get_args(Unit):
            raise top.wrong("one_row_per", '"page", "row" or "cell"')
        with top.naming("one_row_per"):
            self.check_unit(cast(Unit, unit))
        return cast(Unit, unit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Form) and (self.text, self.reference) == (other.text, other.reference)

    def __hash__(self) -> int:
        return hash((self.text, self.reference))

    def __reduce__(self) -> tuple[Any, Sequence[Any]]:
        return _shared, (self.text, self.reference)


@lru_cache(maxsize=4)
def _shared(text: str, reference: bytes | None) -> Form:
    """A form travels to a worker with every task, and is made ready there only once."""
    return Form(text, reference)


def _document(text: str) -> Section:
    if len(text) > LONGEST_TEXT:
        raise SettingError(f"a form is limited to {LONGEST_TEXT:,} characters")
    try:
        values = tomllib.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise SettingError(f"not valid TOML: {error}") from None
    if values.get("version", VERSION) != VERSION:
        raise SettingError(
            f"version is {values['version']!r}, but this cifre reads forms of version {VERSION}"
        )
    return Section(values, known=parsing.FORM_KEYS)


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (OSError, ValueError) as error:
        raise SettingError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
