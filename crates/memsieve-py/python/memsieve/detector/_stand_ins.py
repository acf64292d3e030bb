"""The dispatcher of a harness. It lends the detector a test's functions in place of the host's models."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .. import _native
from ..errors import DetectorError
from ._dispatch import Dispatcher
from .base import Detector
from .host import Host

StandIns = Mapping[str, Callable[..., Any]]

_METHODS = [name for name in vars(Host) if not name.startswith("_")]


class HarnessDispatcher(Dispatcher):
    def __init__(self, kind: type[Detector[Any]], stand_ins: StandIns) -> None:
        super().__init__(kind)
        if unknown := [name for name in stand_ins if name not in _METHODS]:
            raise ValueError(f"`Host` has no method `{unknown[0]}`; it has {', '.join(_METHODS)}")
        self._stand_ins = stand_ins
        self.failure: Exception | None = None
        """What the detector last raised. The protocol carries only its message, and a test wants its traceback."""

    def _host(self, asker: _native.Asker) -> Host:
        host = Host(asker)
        for name in _METHODS:
            setattr(host, name, _answered_by(self._stand_ins.get(name), getattr(host, name)))
        return host

    def _note_failure(self, failure: Exception) -> None:
        self.failure = failure


def _answered_by(stand_in: Callable[..., Any] | None, method: Callable[..., Any]) -> Callable[..., Any]:
    """The real method is always called first, so that an undeclared need or a bad argument fails as in a host."""

    def answer(*args: Any, **kwargs: Any) -> Any:
        args = tuple(map(_reusable, args))
        kwargs = {name: _reusable(value) for name, value in kwargs.items()}
        try:
            imitation = method(*args, **kwargs)
        except DetectorError as error:
            if str(error) != _native.MISSING_PROBE:
                raise
            if stand_in is None:
                cure = f'give it one with `models={{"{method.__name__}": function}}`'
                raise DetectorError(f"the harness has no such model; {cure}") from None
            imitation = None
        return imitation if stand_in is None else stand_in(*args, **kwargs)

    return answer


def _reusable(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument
