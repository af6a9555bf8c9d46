"""Numbers as a spreadsheet shows them, by number format and locale."""

import re
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal

EPOCH = datetime(1899, 12, 30)
DATE_TYPES = {"DATE", "TIME", "DATE_TIME"}
LOCALES = {  # the decimal mark, the thousands mark, the short date
    "en_US": (".", ",", "M/d/yyyy"),
    "en_GB": (".", ",", "dd/MM/yyyy"),
    "de_DE": (",", ".", "dd.MM.yyyy"),
    "fr_FR": (",", "\N{NARROW NO-BREAK SPACE}", "dd/MM/yyyy"),
    "sv_SE": (",", "\N{NO-BREAK SPACE}", "yyyy-MM-dd"),
    "pt_BR": (",", ".", "dd/MM/yyyy"),
}
DEFAULT_PATTERNS = {
    "NUMBER": "#,##0.00",
    "PERCENT": "0.00%",
    "CURRENCY": '"$"#,##0.00',
    "SCIENTIFIC": "0.00E+00",
    "DATE": "{date}",
    "TIME": "h:mm:ss",
    "DATE_TIME": "{date} h:mm:ss",
}
LITERAL = r'"[^"]*"|\\.|\[\$[^]]*]'


def serial(moment):
    return (moment - EPOCH) / timedelta(days=1)


def type_of(pattern):
    bare = re.sub(LITERAL, "", pattern).lower()
    day, clock = re.search("[yd]", bare), re.search("[hs]", bare)
    if day or clock:
        return "DATE_TIME" if day and clock else "DATE" if day else "TIME"
    marks = {"@": "TEXT", "%": "PERCENT", "e+": "SCIENTIFIC", "$": "CURRENCY"}
    return next((kind for mark, kind in marks.items() if mark in pattern.lower()), "NUMBER")


def show(number, number_format, locale):
    point, thousands, date = LOCALES[locale]
    if number_format is None or number_format.type == "TEXT":
        return _automatic(number).replace(".", point)
    pattern = number_format.pattern or DEFAULT_PATTERNS[number_format.type].format(date=date)
    if number_format.type in DATE_TYPES:
        return _moment(EPOCH + timedelta(seconds=round(number * 86400)), pattern)
    return _number(number, pattern, str.maketrans({".": point, ",": thousands}))


def _automatic(number):
    if number and not 1e-9 <= abs(number) < 1e15:
        return re.sub(r"\.?0*E", "E", f"{number:.5E}")
    if isinstance(number, int):
        return str(number)
    whole_digits = len(str(abs(int(number))).lstrip("0"))
    return f"{number:.{max(10 - whole_digits, 1)}f}".rstrip("0").rstrip(".")


def _literal(token):
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return token.strip('"').removeprefix("\\")


def _number(number, pattern, marks):
    sections = pattern.split(";")
    negative_section = number < 0 and len(sections) > 1
    tokens = re.findall(
        f"{LITERAL}|[#0][#0,]*(?:\\.[#0]+)?(?:E\\+0+)?|.", sections[negative_section]
    )
    size = Decimal(str(abs(number))) * (100 if "%" in tokens else 1)
    slots = [index for index, token in enumerate(tokens) if token[0] in "#0"]
    digits = _digits(size, "".join(tokens[slot] for slot in slots)).translate(marks)
    shown = [_literal(token) for token in tokens]
    for slot in reversed(slots):  # such as 000-0000, which fills from the right
        cut = 0 if slot == slots[0] else -len(tokens[slot])
        digits, shown[slot] = digits[:cut], digits[cut:]
    return "-" * (number < 0 and not negative_section) + "".join(shown)


def _digits(size, pattern):
    whole, _, fraction = pattern.partition("E")[0].partition(".")
    if "E" in pattern:
        return f"{float(size):.{len(fraction)}E}"
    rounded = size.quantize(Decimal(10) ** -len(fraction), ROUND_HALF_UP, Context(prec=400))
    left, _, right = format(rounded, ",f" if "," in whole else "f").partition(".")
    left = left.lstrip("0").zfill(whole.count("0"))
    return f"{left}.{right.rstrip('0').ljust(fraction.count('0'), '0')}" if fraction else left


def _moment(moment, pattern):
    tokens = re.findall(f"(?i){LITERAL}|am/pm|y+|m+|d+|h+|s+|.", pattern)
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in pattern.lower() else moment.hour
    numbers = {"d": moment.day, "m": moment.month, "h": hour, "s": moment.second}
    names = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
    names["am/pm"] = "%p"
    shown = []
    for index, token in enumerate(tokens):
        code = token.lower()
        if code in names:
            shown.append(moment.strftime(names[code]))
        elif code[0] in numbers:
            minutes = code[0] == "m" and ":" in tokens[max(index - 1, 0) : index + 2]
            shown.append(str(moment.minute if minutes else numbers[code[0]]).zfill(len(code)))
        else:
            shown.append(_literal(token))
    return "".join(shown)
