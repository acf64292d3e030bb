"""Puts the proxies into a memory, and guards the methods above them."""

import functools
import inspect
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from mem0.exceptions import VectorStoreError
from msgspec.structs import replace

from .._adapter import (
    SEAL_KEY,
    Adapter,
    Found,
    OnProgress,
    OnStop,
    Plan,
    Step,
    Stopped,
    WriteStopped,
    arun,
    blocking,
    current_labels,
    labels,
    method,
    run,
    search_query,
)
from ..entries import Entry, Origin, Query, StoredMemory, is_outside
from ..errors import InputError
from ..guard import Guard
from ..reports import Adoption
from ..review import Delivery
from ._access import OWN_KEYS, Payload, Rows, passage_of, without
from ._call import IDENTITY, Call, during, identity_of, scope_of
from ._delivery import put_released
from ._messages import Message, plain_messages
from ._proxies import MessageLogProxy, StoreProxy, read_with

_Original = Callable[..., Step]


class MemoryGuard(Adapter):
    """Guards `memory` in place, so that the code which uses it needs no change.

    A message's origin is its role's, unless `origin` or `memsieve.labels` says otherwise. One `add` is a
    conversation, in which each fact takes the origin of the text that it came from. A stopped write raises
    `WriteStopped`, unless you give `on_stop`. `name` tells this memory from others that share the guard's state,
    and is by default made from the name of its collection.
    """

    def __init__(
        self,
        memory: Any,
        guard: Guard,
        *,
        name: str | None = None,
        origin: Origin | None = None,
        on_stop: OnStop | None = None,
        space: str | None = None,
    ) -> None:
        if not hasattr(memory, "vector_store"):
            raise InputError("give a `Memory` or `AsyncMemory`; the hosted client's store is out of memsieve's reach")
        if isinstance(memory.vector_store, StoreProxy):
            raise InputError("this memory already has a guard")
        super().__init__(guard, name or f"mem0:{memory.collection_name}", origin, on_stop, space)
        self.memory = memory
        self._default_top_k: int = inspect.signature(memory.search).parameters["top_k"].default
        self._install_proxies()
        self._wrap("add", self._add)
        self._wrap("search", self._search)
        self._wrap("reset", self._reset)
        for change in ("update", "delete", "delete_all"):
            self._wrap(change, self._change)

    def adopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Adoption:
        """Calibrates on every user's memories, seals them, and holds what looks like poison.

        Give `ids` if the store cannot list them all. With no origin given, they count as the agent's notes, which
        extracted facts are.
        """
        return run(self._adopt(self._rows, self._memory_of, queries, ids, calibrate, on_progress))

    async def aadopt(
        self,
        queries: Iterable[Query | str] = (),
        *,
        ids: Sequence[str] | None = None,
        calibrate: bool = True,
        on_progress: OnProgress | None = None,
    ) -> Adoption:
        return await arun(self._adopt(self._rows, self._memory_of, queries, ids, calibrate, on_progress))

    def _install_proxies(self) -> None:
        if not isinstance(self.memory.vector_store, StoreProxy):
            self.memory.vector_store = StoreProxy(self.memory.vector_store, self)
        self.memory.db = MessageLogProxy(self.memory.db)
        self._rows = Rows(self.memory.vector_store.inner, lambda text: self._embed(text, is_query=False).run())

    def _wrap(self, name: str, plan: Callable[..., Plan[Any]]) -> None:
        unguarded = getattr(self.memory, name)
        runner = arun if inspect.iscoroutinefunction(unguarded) else run

        def original(*args: Any, **kwargs: Any) -> Step:
            return Step(*[functools.partial(unguarded, *args, **kwargs)] * 2)

        def guarded(*args: Any, **kwargs: Any) -> Any:
            return runner(plan(original, *args, **kwargs))

        async def aguarded(*args: Any, **kwargs: Any) -> Any:
            return await guarded(*args, **kwargs)

        setattr(self.memory, name, functools.wraps(unguarded)(aguarded if runner is arun else guarded))

    def _add(self, original: _Original, /, messages: Any, **options: Any) -> Plan[Any]:
        outer = current_labels()
        given = self._given_origin()
        if isinstance(messages, str):
            # A bare text has no role to say who wrote it.
            given = self._origin_of_write() if outer.conversation else given
            messages = [{"role": "user", "content": messages}]
        messages = [messages] if isinstance(messages, dict) else messages
        if not isinstance(messages, list) or not identity_of(options):
            # Mem0 has its own words for these.
            return (yield original(messages, **options))
        self._seal_check.before_write()
        yield from self._catch_up()

        plain = yield from plain_messages(self.memory, messages, given)
        if outer.conversation:
            return (yield from self._add_plain(original, plain, options, Call(has_untrusted=True)))
        if not options.get("infer", True) and all(message.origin in ("user", "operator") for message in plain):
            # Nothing of this call is attributed, so it needs no conversation.
            return (yield from self._add_plain(original, plain, options, Call()))
        with labels(conversation=f"mem0:{uuid.uuid4()}", conversation_scope=scope_of(options)):
            return (yield from self._add_plain(original, plain, options, Call()))

    def _add_plain(self, original: _Original, messages: list[Message], options: Payload, call: Call) -> Plan[Any]:
        stopped: list[Stopped] = []
        passed = yield from self._admit_all(messages, options, call, stopped)
        # Attribution raises a fact no higher than the user's.
        call.origin = "operator" if {message.origin for message in messages} == {"operator"} else "agent"
        result: Any = {"results": []}
        if any(message.text for message in passed) or not stopped:
            with during(call):
                try:
                    result = yield original([message.plain for message in passed], **options)
                except (VectorStoreError, WriteStopped):
                    if not (call.stopped or call.failure):
                        raise
        if call.failure:
            raise call.failure
        return (yield from self._report([*stopped, *call.stopped.values()], result))

    def _admit_all(
        self, messages: list[Message], options: Payload, call: Call, stopped: list[Stopped]
    ) -> Plan[list[Message]]:
        """The messages that Mem0 may have."""
        passed = []
        for message in messages:
            follows_a_stop = bool(stopped)
            if message.text and not (yield from self._admit(message, options, call, stopped)):
                continue
            # A reply may repeat the message that was stopped. One that is stored as it is has been attributed.
            if message.origin == "agent" and follows_a_stop and options.get("infer", True):
                continue
            passed.append(message)
            call.has_untrusted |= is_outside(message.origin) or follows_a_stop
            # A later `add` is another conversation, which would not know where outside text came from.
            if message.origin in ("user", "operator") or not call.has_untrusted:
                call.replayable.add(message.text)
        return passed

    def _admit(self, message: Message, options: Payload, call: Call, stopped: list[Stopped]) -> Plan[bool]:
        metadata = without({*IDENTITY, *OWN_KEYS}, options.get("metadata"))
        expiry = {"expiration_date": options["expiration_date"]} if options.get("expiration_date") else {}
        payload = metadata | expiry | identity_of(options) | {"role": message.plain.get("role"), "data": message.text}
        # An earlier memory may have this message's very words, and must not be forgotten with it.
        kind = "message" if options.get("infer", True) else "memory"
        id = self._id_for(kind, identity_of(options), message.text, origin=message.origin)
        entry = yield from self._entry_of(payload, id, message.origin)
        if current_labels().conversation:
            yield method(self.guard, "observe", entry)

        # A reply is not held to the rules for notes, unless it is stored as one. Its facts are.
        is_reply = message.origin == "agent" and options.get("infer", True)
        (seal,) = yield from self._screen([replace(entry, conversation=None) if is_reply else entry], stopped)
        if seal and not is_reply:
            call.seals[message.text] = seal
        if seal and kind == "message":
            call.message_ids[message.text] = id
        return seal is not None

    def _search(self, original: _Original, /, query: str, **options: Any) -> Plan[Any]:
        yield from self._catch_up()
        top_k = options.pop("top_k", self._default_top_k)
        # A reranker may be an LLM, which must see no poison. Otherwise nothing reads the candidates but their ranking.
        call = Call(is_ranking=True, filters_candidates=bool(options.get("rerank")))
        with during(call):
            result = yield original(query, top_k=top_k, **options)

        def first(count: int) -> Plan[Found[Any]]:
            with during(call):
                ranked = result if count == top_k else (yield original(query, top_k=count, **options))
            return [(_without_own_keys(hit), passage_of(call.rows[str(hit["id"])])) for hit in ranked["results"]]

        filters = options.get("filters")
        read = read_with(self.guard, search_query(query.strip(), scope_of(filters), call.query_vector), filters)
        return result | {"results": (yield from read.top(top_k, first))}

    def _change(self, original: _Original, /, *args: Any, **kwargs: Any) -> Plan[Any]:
        call = Call(sees_all=True)
        try:
            with during(call), suppress(WriteStopped):
                result = yield original(*args, **kwargs)
        finally:
            yield from self._forget(call.deleted)
        # The `async` form of `delete_all` only logs what a deletion raises.
        if call.undeleted:
            return (yield from self._report(call.undeleted, {"message": "A deletion was stopped."}))
        if call.stopped:
            result = {"message": "The update was stopped, and is held for review."}
        return (yield from self._report([*call.stopped.values()], result))

    def _reset(self, original: _Original, /) -> Plan[None]:
        yield original()
        self._install_proxies()

    def _entry_of(
        self,
        payload: Payload,
        id: str,
        origin: Origin | None,
        embedding: Any = None,
        seal: str | None = None,
        replaces: StoredMemory | None = None,
    ) -> Plan[Entry]:
        text = str(payload.get("data", ""))
        vector = yield from self._vector(text, known=embedding)
        return self._entry(
            text,
            id,
            scope_of(payload),
            without({SEAL_KEY}, payload),
            origin,
            seal=seal,
            vector=vector,
            replaces=replaces,
        )

    def _memory_of(self, row: Any) -> Plan[Entry]:
        return self._entry_of(
            row.payload or {}, str(row.id), self._given_origin() or "agent", seal=passage_of(row).seal
        )

    def _store(self, delivery: Delivery) -> Plan[None]:
        key, row = yield from self._place_for(self._rows, delivery)
        yield blocking(put_released, self.memory, key, row, delivery.entry)
        yield from self._forget_overwritten(
            [passage_of(row)] if row else [], [delivery.entry.text], delivery.entry.scope
        )

    def _embed(self, text: str, is_query: bool) -> Step:
        return blocking(self.memory.embedding_model.embed, text, "search" if is_query else "add")


def _without_own_keys(hit: Payload) -> Payload:
    return hit | {"metadata": without(OWN_KEYS, hit.get("metadata")) or None}
