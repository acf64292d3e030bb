"""The ways in which a detector gives no findings without failing."""


class SatOut(Exception):
    """The detector has nothing to go on. The verdict names it, and `on_error` does not apply."""


class NotCalibrated(SatOut):
    """The detector can judge nothing without a baseline."""

    def __init__(self) -> None:
        super().__init__("not calibrated")


class BadSetting(ValueError):
    """Raise it from `__init__` to have the setting at a dotted `path`, such as `rules.0.pattern`, underlined."""

    def __init__(self, path: str, message: str) -> None:
        super().__init__(f"setting `{path}`: {message}")
        self.path = path
        self.message = message
