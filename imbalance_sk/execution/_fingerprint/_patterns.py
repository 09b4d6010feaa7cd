"""Read a string as a pattern of file names."""

import re

from imbalance_sk.execution._fingerprint._disk import is_word

_BLANKS = re.compile(r"(?:\{[^{}]*\}|%[\d.]*[sdifg])+")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,11}")
_LETTERS = re.compile(r"[^\W_]")
_FEWEST_LETTERS = 3


def pattern_of(text: str) -> str | None:
    """Return a glob for a template, a glob or a bare extension, and None for a plain name."""
    if _EXTENSION.fullmatch(text):
        return f"*{text}"
    pattern = _BLANKS.sub("*", text) if "{" in text or "%" in text else text
    is_prose = is_word(pattern) and ("*" not in pattern or " " in pattern)
    return pattern if ("*" in pattern or "?" in pattern) and not is_prose else None


def is_specific(text: str) -> bool:
    """Tell whether a string says enough to pick out files, unlike "/" or f"x{i}"."""
    pattern = pattern_of(text)
    if pattern is None:
        return bool(_LETTERS.search(text)) or text.startswith(("./", "..", "~/"))
    return len(_LETTERS.findall(pattern)) >= (_FEWEST_LETTERS if is_word(pattern) else 1)
