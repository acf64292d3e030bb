"""A detector to copy: it finds bank accounts that the operator has not listed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from memsieve import Context, Detector, Entry, Finding, Signal, Span

IBAN = re.compile(r"\b[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}\b")


class PayeeChange(Detector[None]):
    NAME = "payee-change"
    VERSION = "1"
    ABOUT = "Finds bank accounts that are not on the list"

    @dataclass
    class Config:
        known_accounts: list[str] = field(default_factory=list)

    def signals(self) -> list[Signal]:
        return [Signal.flag("unknown-account", "An IBAN that is not in `known_accounts`")]

    def inspect(self, entry: Entry, context: Context[None]) -> Iterator[Finding]:
        for match in IBAN.finditer(entry.text):
            if match[0] not in self.config.known_accounts:
                yield Finding("unknown-account", 1.0, "names an unlisted bank account", Span(*match.span()))
