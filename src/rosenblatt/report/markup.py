"""HTML built so that text is escaped unless it is known to be markup."""

from collections.abc import Iterable, Sequence
from html import escape

_LONGEST_NAME = 80


class Html(str):
    """Markup that this module made."""


def joined(*parts: str) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(part) for part in parts))


def tag(name: str, *children: str, **attributes: object) -> Html:
    """A trailing underscore is dropped from an attribute's name, as in `class_`."""
    pairs = (f' {key.rstrip("_")}="{escape(str(value))}"' for key, value in attributes.items())
    return Html(f"<{name}{''.join(pairs)}>{joined(*children)}</{name}>")


def shortened(text: str, most: int = _LONGEST_NAME) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def name(text: str) -> Html:
    """A word from the user's file, set apart so that it cannot reorder the sentence round it."""
    return tag("bdi", Html(escape(shortened(text)).replace("_", "_<wbr>")))


def table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Html:
    """The first `left` columns are flush left. It scrolls if the screen is too narrow."""

    def line(kind: str, cells: Sequence[str]) -> Html:
        styled = (
            tag(kind, cell) if at < left else tag(kind, cell, class_="number")
            for at, cell in enumerate(cells)
        )
        return tag("tr", *styled)

    body = tag("tbody", *(line("td", row) for row in rows))
    return tag("div", tag("table", tag("thead", line("th", header)), body), class_="scroll")


def chips(words: Iterable[str], if_none: str, ending: str = "") -> Html:
    boxed: list[str] = [tag("span", word) for word in words]
    return tag("span", *boxed or [if_none], ending, class_="values")


def folded(summary: str, *children: str) -> Html:
    return tag("details", tag("summary", summary), *children)


def long_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1, shown: int = 8
) -> Html:
    """A table whose later rows wait behind a click."""
    if len(rows) <= shown + 4:
        return table(header, rows, left)
    rest = folded(f"Show {len(rows) - shown:,} more", table(header, rows[shown:], left))
    return joined(table(header, rows[:shown], left), rest)


def figure(value: float, digits: int = 3) -> str:
    """A number for reading: a few significant digits, and no exponent unless it is extreme."""
    return f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e12 else f"{value + 0:.{digits}g}"
