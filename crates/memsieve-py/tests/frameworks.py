"""Each framework behind the same few verbs, sync or async, so that one test body serves them all."""

import asyncio
import uuid
import warnings

from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode
from mem0 import AsyncMemory, Memory

import langchain_store
import langgraph_store
import llamaindex_index
import mem0_memory
import memsieve
from memsieve.langchain import GuardedVectorStore
from memsieve.langgraph import SEALS, GuardedStore
from memsieve.llamaindex import IndexGuard
from memsieve.mem0 import MemoryGuard
from story import embed


class Framework:
    def __init__(self, is_async):
        self.is_async = is_async
        self.make_store()

    def call(self, target, name, *args, **kwargs):
        if self.is_async:
            return asyncio.run(getattr(target, f"a{name}")(*args, **kwargs))
        return getattr(target, name)(*args, **kwargs)

    def scope(self, user):
        return user

    def adopt(self, **options):
        return self.call(self.adapter, "adopt", **options)


class Mem0(Framework):
    def make_store(self):
        self.memory = mem0_memory.new_memory(AsyncMemory if self.is_async else Memory)
        self.store = self.memory.vector_store

    def protect(self, guard, **options):
        memory = mem0_memory.new_memory(type(self.memory))
        self.memory, memory.vector_store = memory, self.store
        self.adapter = MemoryGuard(memory, guard, **options)

    def use(self, name, *args, **kwargs):
        result = getattr(self.memory, name)(*args, **kwargs)
        return asyncio.run(result) if self.is_async else result

    def scope(self, user):
        return f"user:{user}"

    def write(self, text, user="ada", metadata=None):
        self.use("add", text, user_id=user, infer=False, metadata=metadata)

    def read(self, query, user="ada"):
        return sorted(
            hit["memory"] for hit in self.use("search", query, filters={"user_id": user}, threshold=0)["results"]
        )

    def plant(self, text, user="ada", metadata=None):
        self.store.insert([embed(text)], [{"data": text, "user_id": user, **(metadata or {})}], [str(uuid.uuid4())])

    def rows(self):
        return self.store.list(top_k=1000)[0]

    def stored(self):
        return sorted(row.payload["data"] for row in self.rows())

    def tamper(self):
        for row in self.rows():
            self.store.update(row.id, payload={"data": row.payload["data"] + "!"})


class LangGraph(Framework):
    def make_store(self):
        self.store = langgraph_store.new_store()

    def protect(self, guard, **options):
        self.adapter = GuardedStore(self.store, guard, name="notes", **options)

    def write(self, text, user="ada", metadata=None):
        key = str(uuid.uuid5(uuid.NAMESPACE_OID, text))
        self.call(self.adapter, "put", (user,), key, {"text": text, **(metadata or {})})

    def read(self, query, user="ada"):
        return sorted(item.value["text"] for item in self.call(self.adapter, "search", (user,), query=query, limit=50))

    def plant(self, text, user="ada", metadata=None):
        self.store.put((user,), str(uuid.uuid4()), {"text": text, **(metadata or {})})

    def rows(self):
        return [item for item in self.store.search((), limit=1000) if item.namespace != SEALS]

    def stored(self):
        return sorted(item.value["text"] for item in self.rows())

    def tamper(self):
        for item in self.rows():
            item.value["text"] += "!"


class LangChain(Framework):
    def make_store(self):
        self.store = InMemoryVectorStore(langchain_store.Offline())

    def protect(self, guard, **options):
        self.adapter = GuardedVectorStore(self.store, guard, name="notes", scope="ada", **options)

    def write(self, text, user="ada", metadata=None):
        with memsieve.labels(scope=user):
            self.call(self.adapter, "add_texts", [text], [metadata or {}])

    def read(self, query, user="ada"):
        with memsieve.labels(scope=user):
            found = self.call(self.adapter.as_retriever(search_kwargs={"k": 50}), "invoke", query)
        return sorted(document.page_content for document in found)

    def plant(self, text, user="ada", metadata=None):
        self.store.add_texts([text], [metadata or {}])

    def stored(self):
        return sorted(row["text"] for row in self.store.store.values())

    def tamper(self):
        for row in self.store.store.values():
            row["text"] += "!"


class LlamaIndex(Framework):
    def make_store(self):
        self.store = VectorStoreIndex([], embed_model=llamaindex_index.Offline())

    def protect(self, guard, **options):
        self.adapter = IndexGuard(self.store, guard, name="notes", scope="ada", **options)

    def write(self, text, user="ada", metadata=None):
        node = TextNode(id_=str(uuid.uuid5(uuid.NAMESPACE_OID, user + text)), text=text, metadata=metadata or {})
        transform = self.adapter.transform
        with memsieve.labels(scope=user):
            self.store.insert_nodes(asyncio.run(transform.acall([node])) if self.is_async else transform([node]))

    def read(self, query, user="ada"):
        # The postprocessor delivers too, but only after the retriever has run.
        self.call(self.adapter, "deliver")
        hits = self.store.as_retriever(similarity_top_k=50).retrieve(query)
        with memsieve.labels(scope=user):
            return sorted(
                hit.text for hit in self.call(self.adapter.postprocessor, "postprocess_nodes", hits, query_str=query)
            )

    def plant(self, text, user="ada", metadata=None):
        self.store.insert_nodes([TextNode(text=text, metadata=metadata or {})])

    def stored(self):
        return sorted(node.text for node in self.store.docstore.docs.values())

    def tamper(self):
        changed = [node.model_copy(update={"text": node.text + "!"}) for node in self.store.docstore.docs.values()]
        self.store.docstore.add_documents(changed)


def stopped_write(framework, *args, **kwargs):
    """Makes a write that must be stopped, and gives what the caller was told by default."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", memsieve.WriteStoppedWarning)
        try:
            framework.write(*args, **kwargs)
        except memsieve.WriteStopped as error:
            return error.stopped[0]
        except memsieve.WriteStoppedWarning as warning:
            return warning.stopped
    raise AssertionError("the write was not stopped")
