"""Text from users, models and tools, made harmless for chat and mail.

Each service has its own markup and several have no escapes, so what could be markup is swapped for a look-alike.
"""

import re
import unicodedata

from agents.secrets import redact

_LOOK_ALIKES = str.maketrans("@#<>[]{}*`~|\\&", "＠＃‹›［］｛｝∗ˋ∼∣＼＆")
_SWAPS = [
    (re.compile(r"(?<![^\W_])_|_(?![^\W_])"), "＿"),  # Inside a word it is no emphasis.
    (re.compile(r":(?=[^\s\d])"), "∶"),  # Schemes and emoji.
    (re.compile(r"(?<=\S)\.(?=[^\W\d]|\d+\.\d)"), "․"),  # Bare domains and addresses, but not 89.99.
    (re.compile(r"(?<!\w)/"), "∕"),  # Commands.
    (re.compile(r"=\?"), "＝?"),  # A mail header's encoded words.
]


def inert(text: str, most: int = 200) -> str:
    """One line of at most `most` characters, with no mention, link, markup or known secret in it."""
    words = " ".join(redact(text)[: 10 * most].split())
    line = "".join(character for character in words if unicodedata.category(character) not in ("Cc", "Cf", "Cs"))
    line = (line if len(line) <= most else f"{line[: most - 1]}…").translate(_LOOK_ALIKES)
    for pattern, look_alike in _SWAPS:
        line = pattern.sub(look_alike, line)
    return line
