"""A user's text in generated C and Makefiles."""

import re
import unicodedata
from pathlib import Path

from ..errors import GapforgeError

_TAKEN = re.compile(r"(gf|gapforge|pi|pmsis|rt)(_.*)?", re.IGNORECASE)
"""By the runtime and by the SDK."""
_LONGEST = 64


def prefix_for(model: Path) -> str:
    """The prefix that stays closest to the name of a file or a folder."""
    stem = model.absolute().stem
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", stem) if not unicodedata.combining(c)
    )
    name = "_".join(re.findall(r"[A-Za-z0-9]+", letters))
    if not name[:1].isalpha() or _TAKEN.fullmatch(name):
        name = f"model_{name}"
    return name[:_LONGEST].rstrip("_")


def require_prefix(prefix: str) -> None:
    if not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII) or len(prefix) > _LONGEST:
        raise GapforgeError(
            f"the prefix {prefix!r} must be up to {_LONGEST} ASCII letters, digits and "
            "underscores, and start with a letter"
        )
    if _TAKEN.fullmatch(prefix):
        raise GapforgeError(f"the prefix {prefix!r} is taken by the runtime or the SDK")


def comment(text: object) -> str:
    """Keeps only characters that can't end a comment, continue its line or start a trigraph."""
    return re.sub(r"[^\w ,.:;<>!()/+-]", "_", str(text), flags=re.ASCII)
