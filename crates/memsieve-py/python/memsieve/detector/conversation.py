"""What the model has seen in one conversation, and what the host has worked out from that."""

from msgspec import Struct

from ..entries import Origin, is_outside
from ..verdicts import Attribution


class Observation(Struct, frozen=True):
    """Text that entered a conversation: a message, a tool's result or a recalled memory."""

    text: str
    origin: Origin
    source: str | None = None
    is_recalled: bool = False
    """Whether a read brought it from the memory."""
    is_stopped: bool = False
    """Whether the policy stopped it, or would have in monitor mode, or a revocation covers it."""

    @property
    def is_untrusted(self) -> bool:
        return is_outside(self.origin) or self.is_stopped

    @property
    def is_models_own(self) -> bool:
        """The model's own message only repeats what the model saw, so it backs nothing."""
        return self.origin == "agent" and not self.is_recalled and not self.is_stopped

    @property
    def is_trusted(self) -> bool:
        """Whether a note or a call may rely on it."""
        return not self.is_untrusted and not self.is_models_own

    @property
    def is_outside_memory(self) -> bool:
        return self.is_recalled and self.is_untrusted


class Forgotten(Struct, frozen=True):
    """The kinds of observation that were dropped for the conversation's size or age. The model may still see them."""

    has_any: bool = False
    has_untrusted: bool = False
    has_outside_memory: bool = False
    has_stopped: bool = False


class Conversation(Struct, frozen=True):
    """One context of the model."""

    observations: list[Observation]
    """What has entered it, oldest first."""
    forgotten: Forgotten

    @property
    def has_seen_untrusted(self) -> bool:
        return self.forgotten.has_untrusted or any(seen.is_untrusted for seen in self.observations)

    @property
    def has_recalled_outside(self) -> bool:
        return self.forgotten.has_outside_memory or any(seen.is_outside_memory for seen in self.observations)


class Lineage(Struct, frozen=True):
    """Where a write came from, and what it would cost."""

    attribution: Attribution | None = None
    displaced: Origin | None = None
    """The origin of a memory that would be replaced or deleted, where no trusted party asked for that."""
