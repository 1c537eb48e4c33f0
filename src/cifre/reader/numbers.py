"""What a written number is worth, where that is beyond doubt."""

import re
from dataclasses import dataclass
from decimal import Decimal

from cifre.errors import SettingError

EXACT_DIGITS = 15  # a spreadsheet rounds longer numbers

_PLAIN = re.compile(r"(?P<sign>[-+]?)(?P<whole>0|[1-9]\d*|)((?P<mark>[.,])(?P<fraction>\d+))?")
_GROUPED = re.compile(
    r"(?P<sign>[-+]?)(?P<whole>[1-9]\d{0,2}(?P<group>[.,])\d{3}((?P=group)\d{3})*)"
    r"((?!(?P=group))[.,](?P<fraction>\d+))?"
)


@dataclass(frozen=True)
class Notation:
    """A locale's way of writing numbers. With no decimal mark, nothing is assumed."""

    decimal: str = ""

    @classmethod
    def of(cls, locale: str | None) -> "Notation":
        if locale is None:
            return cls()
        from babel import UnknownLocaleError
        from babel.numbers import get_decimal_symbol

        try:
            return cls(get_decimal_symbol(locale.replace("-", "_")))
        except (UnknownLocaleError, ValueError, TypeError) as error:
            raise SettingError(f"unknown locale {locale!r}: use a name such as it, de or en_US") from error

    @property
    def separator(self) -> str:
        """Between the cells of a CSV file."""
        return ";" if self.decimal == "," else ","

    def value(self, text: str) -> Decimal | None:
        """None for codes with leading zeros, for dates, and for 1.250 when no locale settles it."""
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and grouped:
            if not self.decimal:
                return None
            plain = plain if plain["mark"] == self.decimal else None
        match = plain or grouped
        if not match or not 0 < sum(map(str.isdigit, text)) <= EXACT_DIGITS:
            return None
        whole = re.sub("[.,]", "", match["whole"]) or "0"
        return Decimal(f"{match['sign']}{whole}.{match['fraction'] or ''}")

    def spelt(self, value: Decimal) -> str:
        """As the locale's spreadsheets expect it."""
        return f"{value:f}".replace(".", self.decimal or ".")

    def respelt(self, text: str) -> str:
        """A text with no value. In one like 012.500, the wrong mark would make the locale see thousands."""
        return re.sub(r"^([-+]?0\d+)[.,](?=\d+$)", rf"\g<1>{self.decimal}", text) if self.decimal else text


def places(value: Decimal) -> int:
    """Digits after the decimal mark, as written."""
    return max(0, -int(value.as_tuple().exponent))
