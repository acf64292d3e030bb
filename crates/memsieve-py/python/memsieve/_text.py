"""Makes any `str` fit for the native module."""


def well_formed(text: str) -> str:
    """Python allows half of a surrogate pair, and UTF-8 does not. Each becomes a question mark."""
    return str.encode(text, errors="replace").decode()
