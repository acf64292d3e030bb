"""One body of code for a sync call and its `async` twin.

A plan is a generator that yields each step which does I/O, and is sent its result. `run` and `arun` carry it out.
"""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar

_T = TypeVar("_T")


class Step(NamedTuple):
    run: Callable[[], Any]
    arun: Callable[[], Awaitable[Any]]


Plan = Generator[Step, Any, _T]


def method(target: object, name: str, /, *args: Any, **kwargs: Any) -> Step:
    """A method whose twin's name begins with `a`, as in LangChain, LlamaIndex and memsieve itself."""
    return Step(lambda: getattr(target, name)(*args, **kwargs), lambda: getattr(target, f"a{name}")(*args, **kwargs))


def blocking(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Step:
    return Step(lambda: function(*args, **kwargs), lambda: asyncio.to_thread(function, *args, **kwargs))


def callback(function: Callable[..., Any], /, *args: Any) -> Step:
    """A function of the user's, which may be `async`. One that was never awaited would silently do nothing."""

    def call() -> None:
        if inspect.iscoroutine(result := function(*args)):
            result.close()
            raise TypeError("an `async` callback needs an `async` call")

    async def acall() -> None:
        if inspect.isawaitable(result := function(*args)):
            await result

    return Step(call, acall)


def run(plan: Plan[_T]) -> _T:
    try:
        step = next(plan)
        while True:
            try:
                result = step.run()
            except BaseException as error:  # noqa: BLE001 - the plan gets it, a cancellation too
                step = plan.throw(error)
            else:
                step = plan.send(result)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


async def arun(plan: Plan[_T]) -> _T:
    try:
        step = next(plan)
        while True:
            try:
                result = await step.arun()
            except BaseException as error:  # noqa: BLE001
                step = plan.throw(error)
            else:
                step = plan.send(result)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
