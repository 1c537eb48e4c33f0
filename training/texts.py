"""What synthetic lines say, and the spellings that count as reading them rightly."""

import re
import string
from random import Random

from cifre.reader.adaptation.lessons import Spellings
from cifre.reader.recognition.decoding import LETTER

FIRST_DIGITS = "1111111222334455567789"
"""Roughly Benford's law, with the fives of round numbers."""
UNITS = ["kg", "g", "cm", "m", "mm", "km", "h", "ml", "%", "€", "$", "A", "B", "C", "F", "K", "R", "a", "x"]
GRADES = ["A", "B", "C", "D", "E", "F", "A+", "A-", "B+", "B-", "C+", "C-", "AB", "NA", "N/A", "P", "X", "ab"]
DISTINCT_LETTERS = "ABCEFHKMNPRTVWXadefhkmnprtwx"
"""Letters that can be told from a digit when they stand alone."""
CLOSERS = [
    ".",
    ".",
    ".",
    ".",
    ",",
    ",",
    ",",
    "·",
    "-",
    ".-",
    "·-",
    ".—",
    ".—",
    "—",
    "=",
    "=",
    "=",
    ".=",
    ".=",
]
"""What people put after a number, to end a sentence or to guard an amount."""


def number(random: Random) -> str:
    """A number as written, with `·` for a raised point and `—` for a long dash."""
    forms, shares = zip(*_FORMS, strict=True)
    text = random.choices(forms, shares)[0](random)
    if random.random() < 0.07:
        text = random.choice("------+") + text
    if random.random() < (0.55 if len(text) > 5 else 0.2 if len(text) > 3 and text.isdigit() else 0.06):
        text += random.choice(CLOSERS)
    return text


def slashed(random: Random) -> str:
    """A fraction, a mark out of so many, or a date."""
    return "/".join(_digits(random, random.randint(1, 2)) for _ in range(random.choice([2, 2, 3])))


def mark(random: Random) -> str:
    """What a teacher puts a ring round."""
    return str(random.randint(0, random.choice([9, 20, 100]))) + random.choice(["", "", "", "", ".5", ",5"])


def lettered_number(random: Random) -> str:
    """A number with a unit, a currency or a stray letter."""
    digits = _digits(random, random.randint(1, 4))
    if random.random() < 0.5:
        return digits + random.choice(UNITS)
    place = random.randint(0, len(digits))
    return digits[:place] + random.choice(DISTINCT_LETTERS + "$€") + digits[place:]


def word(random: Random) -> str:
    """A grade, a lone letter or something that could be pronounced."""
    kind = random.random()
    if kind < 0.3:
        return random.choice(GRADES)
    if kind < 0.4:
        return random.choice(DISTINCT_LETTERS)
    sounds = ("aeeiou", "bcddfghkllmnnprrsstttvwyz")
    text = "".join(random.choice(sounds[i % 2 or random.random() < 0.2]) for i in range(random.randint(3, 9)))
    text = text[random.randint(0, 1) :]
    return random.choice([str.lower, str.title, str.title, str.upper])(text) + random.choice(
        ["", "", "", ":", "."]
    )


def spellings(text: str) -> Spellings:
    """The network's right answers for `text`.

    Letters may be undercounted by half, as they run together. A closing mark may be read or passed over,
    since the decoder drops it.
    """
    text = text.translate(str.maketrans("·—=", ".--"))
    if not any(character in string.digits for character in text):
        return tuple(LETTER * count for count in range((len(text) + 1) // 2, len(text) + 1)[:4])
    text = re.sub(r"[^0-9.,+/: -]+", LETTER, text)
    if LETTER in text:
        return text, text.replace(LETTER, LETTER * 2)
    return tuple(dict.fromkeys([text.rstrip(".,-"), text]))


def _digits(random: Random, count: int) -> str:
    """Mostly even odds, with more of the ones, round endings and repeats that real numbers have."""
    digits = random.choices("0123456789012345678901255789", k=count)
    if count > 1 and random.random() < 0.12:
        place = random.randrange(count - 1)
        digits[place + 1 : place + 3] = digits[place] * len(digits[place + 1 : place + 3])
    return "".join(digits)


def _whole(random: Random, count: int) -> str:
    return random.choice(FIRST_DIGITS) + _digits(random, count - 1)


def _decimal(random: Random) -> str:
    whole = _digits(random, 1) if random.random() < 0.25 else _whole(random, random.choice([1, 2, 2, 2, 3]))
    point, fraction = random.choice(".....,,,,,···"), _digits(random, random.choice([1, 1, 1, 1, 1, 2, 2, 3]))
    if random.random() < 0.25:
        fraction = random.choice(["5", fraction[0] + "00"])
    return (whole if point == "," or random.random() > 0.07 else "") + point + fraction


def _amount(random: Random) -> str:
    count = random.choice([4, 5, 5, 6, 6, 7])
    zeros = random.choice([0, 0, 0, 0, 1, 2, 3, 3, count - 1])
    grouped = f"{int(_whole(random, count - zeros) + '0' * zeros):,}"
    return grouped.replace(",", random.choice([".", ".", ".", ".", ",", ",", "·", " ", "", ""]))


def _date(random: Random) -> str:
    style = random.choice(["d", "02d"])
    parts = [format(random.randint(1, 31), style), format(random.randint(1, 12), style)]
    year = str(random.randint(1900, 2099))
    return random.choice("//-.").join(parts + random.choice([[], [year], [year[2:]]]))


def _pair(random: Random) -> str:
    sign, lengths = random.choice(
        [
            ("/", (1,)),
            ("/", (1,)),
            ("/", (1, 1, 2)),
            ("/", (1, 2)),
            ("-", (1, 2, 3, 4)),
            (":", (2,)),
            ("+", (1, 2)),
        ]
    )
    return sign.join(_digits(random, random.choice(lengths)) for _ in range(2))


def _spaced(random: Random) -> str:
    return " ".join(_digits(random, random.randint(1, 4)) for _ in range(random.randint(2, 3)))


_FORMS = [
    (lambda random: _digits(random, 1), 11),
    (lambda random: _digits(random, 2), 9),
    (lambda random: _whole(random, 2), 6),
    (lambda random: _digits(random, 3), 4),
    (lambda random: _whole(random, 3), 8),
    (lambda random: _digits(random, 4), 4),
    (lambda random: _whole(random, 4), 6),
    (lambda random: _digits(random, random.randint(5, 12)), 3),
    (_decimal, 33),
    (lambda random: str(random.randint(1800, 2039)), 6),
    (_amount, 18),
    (_date, 2),
    (_pair, 5.5),
    (_spaced, 2),
]
