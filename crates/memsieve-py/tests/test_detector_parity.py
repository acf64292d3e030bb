"""A detector in Python has all that one in Rust has. These tests read the SDK's source, so they fail when it grows."""

import dataclasses
import inspect
import re
from typing import get_args

import pytest

import memsieve
from memsieve import detector
from memsieve.detector import Context, Detector, Host, _dispatch
from memsieve.detector._protocol import packed_need
from memsieve.detector.needs import NamedNeed
from support import ROOT

SDK = "\n".join(path.read_text() for path in (ROOT / "crates/memsieve-plugin/src").glob("*.rs"))
PROTOCOL = (ROOT / "crates/memsieve-plugin/src/boundary/protocol.rs").read_text()


def members(heading, pattern):
    """The names that `pattern` finds at the top level of the Rust item that begins with `heading`."""
    (body,) = re.findall(rf"^{heading}[^\n]*\{{\n(.*?)^\}}", SDK + PROTOCOL, re.DOTALL | re.MULTILINE)
    names = set(re.findall(rf"^    {pattern}", body, re.MULTILINE))
    assert names
    return names


def variants(enum):
    return members(rf"pub enum {enum}\b", r"([A-Z]\w*)")


def methods(kind):
    return {name for name, value in vars(kind).items() if inspect.isfunction(value) and not name.startswith("_")}


class Asked(Exception):
    pass


class Listener(Host):
    def _ask(self, question):
        raise Asked(question if isinstance(question, str) else next(iter(question)))


def test_each_question_of_the_protocol_is_asked_by_some_method():
    host = Listener(None)
    asked = set()
    for owner, kind in [(host, Host), (Context(host, "write", "missing", None), Context)]:
        for name in methods(kind) - {"baseline"}:
            method = getattr(owner, name)
            with pytest.raises(Asked) as question:
                method(*[{} for _ in inspect.signature(method).parameters])
            asked.add(str(question.value))
    assert asked == variants("Ask")


def test_the_methods_have_the_same_names():
    assert methods(Host) == members("impl Host<", r"pub fn (\w+)")
    assert methods(Context) == members("impl<Baseline> Context<", r"pub fn (\w+)")
    assert methods(Detector) | {"new"} == members("pub trait Detector", r"fn (\w+)")


def test_each_request_and_task_is_served():
    served = re.findall(r'case \{?"(\w+)"', inspect.getsource(_dispatch))
    assert set(served) == variants("Request") | variants("Task")


def test_each_need_can_be_declared():
    with_argument = [
        detector.Classifier(b""),
        detector.Skimmer(b""),
        detector.LanguageClassifier(b""),
        detector.Model(""),
    ]
    names = [*get_args(NamedNeed), *(next(iter(packed_need(need))) for need in with_argument)]
    assert {name.title().replace("-", "") for name in names} == variants("Need")


@pytest.mark.parametrize(
    "name",
    """Attention Attribution Call Compared Conversation Entry Figure Finding Forgotten Gradients LanguageModel Lineage
    Logits Neighbourhood Observation PassageFinding Placement Queries Query RecentWrite RecentWrites Retrieval Sample
    Signal Token TrustedAnswer Vouched""".split(),  # noqa: SIM905
)
def test_a_type_has_the_same_fields(name):
    kind = getattr(detector, name, None) or getattr(memsieve, name)
    fields = getattr(kind, "__struct_fields__", None) or [field.name for field in dataclasses.fields(kind)]
    assert set(fields) == members(rf"pub struct {name}\b", r"pub (\w+):")
