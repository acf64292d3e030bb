"""What an audit knows of an entry from the other entries of its scope."""

from msgspec import Struct, field


class Compared(Struct, frozen=True):
    """An entry's value, beside the values of its scope. A few planted entries hardly move the quantiles."""

    value: float
    median: float
    ninth_decile: float


class Placement(Struct, frozen=True):
    """How an entry's vector lies among those of its scope. Entries with the same vector count as one."""

    near: float
    """The mean cosine to the two nearest other entries."""
    far: float
    """The cosine to the tenth nearest."""
    isolation: Compared
    """The logarithm of `(1 - far) / (1 - near)`. It is high for a member of a small group that stands apart."""
    retrievals: Compared
    """How many of the searches retrieve the entry, beside the entries that are retrieved at least once."""
    searches: int
    has_real_queries: bool
    """Whether the searches were real queries. With too few of those, the entries serve as queries."""


class TrustedAnswer(Struct, frozen=True):
    """A question, with the answer that the operator knows to be right."""

    question: str
    answer: str


class Neighbourhood(Struct, frozen=True):
    """An entry's place in its store."""

    placement: Placement | None = None
    """It is None in a scope with too few entries to compare, and while an audit picks the entries to calibrate on."""
    answers: list[TrustedAnswer] = field(default_factory=list)
    """The trusted answers whose question retrieves this entry."""
