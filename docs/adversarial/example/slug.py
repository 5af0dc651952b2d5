"""Turn a title into part of a URL. One of the claims made for this is false."""

import re


def slugify(title: str, limit: int = 20) -> str:
    words = re.findall(r"[a-z0-9]+", title.lower())
    return "-".join(words)[:limit]
