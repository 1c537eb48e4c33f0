"""The shapes of the API's answers, for its OpenAPI description. A test holds them to the real ones."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from cifre.reader.recognition.recogniser import Status


class FieldSchema(BaseModel):
    """One number, or one cell of a table."""

    model_config = ConfigDict(title="Field", extra="allow")

    text: str = Field(description="As written. Empty unless the status is ok or unsure.")
    status: Status
    confidence: float = Field(ge=0, le=1)
    box: tuple[int, int, int, int] = Field(description="Left, top, right, bottom, in pixels of the picture.")
    corners: list[tuple[int, int]] = Field([], description="On a tilted page: clockwise from the top left.")
    alternatives: list[tuple[str, float]] = Field(description="Other readings with their probabilities.")
    value: float | None = Field(description="Null for dates, codes and ambiguous numbers.")
    name: str = Field("", description="What the form calls it.")
    reason: str = Field("", description="The rule, sum or column that casts doubt on it.")
    suggestion: str = Field("", description="Another reading, which would lift that doubt.")


class PageSchema(BaseModel):
    model_config = ConfigDict(title="Page", extra="allow")

    file: str
    page: int = Field(description="Counted from 1.")
    size: tuple[int, int] = Field(description="Width and height in pixels.")
    turns: int = Field(0, description="Quarter turns anticlockwise that put the writing upright.")
    lines: list[list[FieldSchema]] = Field(description="What lies outside tables, in reading order.")
    tables: list[list[list[FieldSchema]]] = Field(description="Tables of rows of cells.")
    headings: list[dict[str, str | list[str]]] = Field([], description="With a form: each table's names.")
    one_row_per: Literal["page", "row", "cell"] | None = Field(None, description="As the form says.")


class Problem(BaseModel):
    detail: str = Field(description="The cause, for a person to read.")
