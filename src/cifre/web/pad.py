"""The drawing pad's route: read a drawing, and say how likely each digit is at each of its places."""

from typing import Any

import numpy as np
from fastapi import APIRouter, Request

from cifre.reader.pipeline import Reader
from cifre.reader.recognition.recogniser import Recogniser
from cifre.reader.results import Field
from cifre.web.service import Served, Service, run_on

router = APIRouter()


@router.post("/pad")
async def pad(request: Request, service: Served) -> dict[str, Any]:
    field = await run_on(service.pad, _read, service.current.recogniser, await request.body())
    return field.to_dict() | {"digits": digit_chances(field)}


def digit_chances(field: Field) -> list[list[float]]:
    """For each digit read, the chances of 0 to 9 there, summed over the readings with as many digits."""
    readings = [(field.text, field.confidence), *field.alternatives]
    digits = [([int(c) for c in text if c.isdecimal()], chance) for text, chance in readings]
    chances = np.zeros((len(digits[0][0]), 10))
    for own, chance in digits:
        if own and len(own) == len(chances):
            chances[range(len(own)), own] += chance
    return chances.clip(max=1).round(4).tolist()


def warm_up(service: Service) -> None:
    """Load the compiled kernels now, and not under the first stroke."""
    stroke = np.pad(np.zeros((40, 4), np.uint8), 20, constant_values=255)
    service.pad.submit(_read, service.current.recogniser, stroke).result()


def _read(recogniser: Recogniser, drawing: bytes | np.ndarray) -> Field:
    return next(next(Reader(recogniser, layout="field").pages(drawing)).fields)
