"""Which format a result is written in."""

from enum import StrEnum
from pathlib import Path

from cifre.errors import SettingError


class Format(StrEnum):
    text = "text"
    csv = "csv"
    xlsx = "xlsx"
    jsonl = "jsonl"


FORMAT_OF_SUFFIX = {".txt": Format.text, ".csv": Format.csv, ".xlsx": Format.xlsx, ".jsonl": Format.jsonl}


def choose_format(chosen: Format | None, output: Path | None) -> Format:
    if output is None:
        if chosen is Format.xlsx:
            raise SettingError("XLSX needs a file: add -o FILE.xlsx")
        return chosen or Format.text
    implied = FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if chosen and implied and chosen is not implied:
        raise SettingError(f"--format {chosen} contradicts the extension of {output}")
    if not (format := chosen or implied):
        raise SettingError(f"end {output} in {', '.join(FORMAT_OF_SUFFIX)}, or add --format")
    return format
