"""Each framework behind the same few verbs, sync or async, so that one test body serves them all."""

import asyncio
import contextvars
import uuid
import warnings

from langchain_core.vectorstores import InMemoryVectorStore
from langgraph.store.base import PutOp
from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode
from mem0 import AsyncMemory, Memory

import langchain_store
import langgraph_store
import llamaindex_index
import mem0_memory
import memsieve
import stores
from memsieve._adapter import SEAL_KEY
from memsieve.langchain import GuardedVectorStore
from memsieve.langgraph import SEALS, GuardedStore
from memsieve.langgraph._seals import seal_key
from memsieve.llamaindex import IndexGuard
from memsieve.mem0 import MemoryGuard
from story import embed


def id_for(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


class Framework:
    """With no `store`, it has one in memory. `put` gives the id that `overwrite` and `delete` take."""

    def __init__(self, is_async, store=None, run=asyncio.run):
        self.is_async = is_async
        self.run = run
        self.make_store()
        if store is not None:
            self.store = store

    def call(self, target, name, *args, **kwargs):
        if not self.is_async:
            return getattr(target, name)(*args, **kwargs)

        async def call():
            return await getattr(target, f"a{name}")(*args, **kwargs)

        return self.run(call())

    def read(self, query, user="ada"):
        return sorted(self.top(query, 50, user))

    def plant(self, text, user="ada", metadata=None):
        self.plant_all([text], user, metadata)

    def stored(self):
        return sorted(text for text, _ in self.texts_and_seals())

    def scope(self, user):
        return user

    def adopt(self, **options):
        return self.call(self.adapter, "adopt", **options)


class Mem0(Framework):
    def make_store(self):
        self.memory = mem0_memory.new_memory(AsyncMemory if self.is_async else Memory)
        self.store = self.memory.vector_store

    def protect(self, guard, **options):
        self.memory = self.bare_memory()
        self.adapter = MemoryGuard(self.memory, guard, **options)

    def bare_memory(self):
        memory = mem0_memory.new_memory(type(self.memory))
        memory.vector_store = self.store
        return memory

    def use(self, name, *args, **kwargs):
        result = getattr(self.memory, name)(*args, **kwargs)
        return self.run(result) if self.is_async else result

    def scope(self, user):
        return f"user:{user}"

    def write(self, text, user="ada", metadata=None):
        return self.use("add", text, user_id=user, infer=False, metadata=metadata)

    def put(self, text, user="ada"):
        return self.write(text, user)["results"][0]["id"]

    def overwrite(self, id, text, user="ada"):
        with memsieve.labels(scope=self.scope(user)):
            self.use("update", id, text)

    def delete(self, id, user="ada"):
        with memsieve.labels(scope=self.scope(user)):
            self.use("delete", id)

    def top(self, query, count, user="ada"):
        found = self.use("search", query, filters={"user_id": user}, threshold=0, top_k=count)
        return [hit["memory"] for hit in found["results"]]

    def plant_all(self, texts, user="ada", metadata=None):
        payloads = [{"data": text, "user_id": user, **(metadata or {})} for text in texts]
        self.store.insert([embed(text) for text in texts], payloads, [str(uuid.uuid4()) for _ in texts])

    def rows(self):
        return self.store.list(top_k=100_000)[0]

    def texts_and_seals(self):
        if hasattr(self.store, "db"):
            with self.store.db.Session() as session:
                payloads = [payload for (payload,) in session.query(self.store.collection.table.c.metadata)]
        else:
            payloads = [row.payload for row in self.rows()]
        return [(payload["data"], payload.get(SEAL_KEY)) for payload in payloads]

    def tamper(self):
        for row in self.rows():
            self.store.update(row.id, payload={"data": row.payload["data"] + "!"})


class LangGraph(Framework):
    def make_store(self):
        self.store = langgraph_store.new_store()

    def protect(self, guard, **options):
        self.adapter = GuardedStore(self.store, guard, name="notes", **options)

    def write(self, text, user="ada", metadata=None):
        self.call(self.adapter, "put", (user,), id_for(text), {"text": text, **(metadata or {})})

    def put(self, text, user="ada"):
        self.write(text, user)
        return id_for(text)

    def overwrite(self, id, text, user="ada"):
        self.call(self.adapter, "put", (user,), id, {"text": text})

    def delete(self, id, user="ada"):
        self.call(self.adapter, "delete", (user,), id)

    def top(self, query, count, user="ada"):
        return [item.value["text"] for item in self.call(self.adapter, "search", (user,), query=query, limit=count)]

    def plant_all(self, texts, user="ada", metadata=None):
        puts = [PutOp((user,), str(uuid.uuid4()), {"text": text, **(metadata or {})}) for text in texts]
        self.call(self.store, "batch", puts)

    def rows(self):
        return [item for item in self.call(self.store, "search", (), limit=100_000) if item.namespace != SEALS]

    def texts_and_seals(self):
        seals = {item.key: item.value["seal"] for item in self.call(self.store, "search", SEALS, limit=100_000)}
        return [(item.value["text"], seals.get(seal_key(item))) for item in self.rows()]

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
            return self.call(self.adapter, "add_texts", [text], [metadata or {}])

    def put(self, text, user="ada"):
        return self.write(text, user)[0]

    def overwrite(self, id, text, user="ada"):
        with memsieve.labels(scope=user):
            self.call(self.adapter, "add_texts", [text], ids=[id])

    def delete(self, id, user="ada"):
        with memsieve.labels(scope=user):
            self.call(self.adapter, "delete", [id])

    def top(self, query, count, user="ada"):
        with memsieve.labels(scope=user):
            found = self.call(self.adapter.as_retriever(search_kwargs={"k": count}), "invoke", query)
        return [document.page_content for document in found]

    def plant_all(self, texts, user="ada", metadata=None):
        self.store.add_texts(texts, [dict(metadata or {}) for _ in texts])

    def texts_and_seals(self):
        if hasattr(self.store, "get"):
            found = self.store.get()
            rows = zip(found["documents"], found["metadatas"], strict=True)
        else:
            # These stores search exactly. FAISS fails here if it has a vector too many.
            rows = [(one.page_content, one.metadata) for one in self.store.similarity_search("all", k=100_000)]
        return [(text, (metadata or {}).get(SEAL_KEY)) for text, metadata in rows]

    def tamper(self):
        for row in self.store.store.values():
            row["text"] += "!"


class LlamaIndex(Framework):
    def make_store(self):
        self.store = VectorStoreIndex([], embed_model=llamaindex_index.Offline())

    def protect(self, guard, **options):
        self.adapter = IndexGuard(self.store, guard, name="notes", scope="ada", **options)

    def write(self, text, user="ada", metadata=None):
        node = TextNode(id_=id_for(user + text), text=text, metadata=metadata or {})
        transform = self.adapter.transform
        with memsieve.labels(scope=user):
            self.store.insert_nodes(self.run(transform.acall([node])) if self.is_async else transform([node]))

    def put(self, text, user="ada"):
        with memsieve.labels(scope=user):
            return self.call(self.adapter, "insert_nodes", [TextNode(text=text)])[0].node_id

    def overwrite(self, id, text, user="ada"):
        with memsieve.labels(scope=user):
            self.call(self.adapter, "insert_nodes", [TextNode(id_=id, text=text)])

    def delete(self, id, user="ada"):
        with memsieve.labels(scope=user):
            self.call(self.adapter, "delete_nodes", [id])

    def top(self, query, count, user="ada"):
        with memsieve.labels(scope=user):
            return [hit.text for hit in self.call(self.adapter.as_retriever(similarity_top_k=count), "retrieve", query)]

    def read(self, query, user="ada"):
        # The postprocessor delivers too, but only after the retriever has run.
        self.call(self.adapter, "deliver")
        hits = self.store.as_retriever(similarity_top_k=50).retrieve(query)
        with memsieve.labels(scope=user):
            return sorted(
                hit.text for hit in self.call(self.adapter.postprocessor, "postprocess_nodes", hits, query_str=query)
            )

    def plant_all(self, texts, user="ada", metadata=None):
        self.store.insert_nodes([TextNode(text=text, metadata=metadata or {}) for text in texts])

    def texts_and_seals(self):
        store = self.store.vector_store
        if not store.stores_text:
            nodes = self.store.docstore.docs.values()
        elif store.class_name() == "QdrantVectorStore":
            nodes = store.get_nodes(limit=100_000) if store.client.collection_exists("notes") else []
        else:
            nodes = store.get_nodes([])
        return [(node.text, node.metadata.get(SEAL_KEY)) for node in nodes]

    def tamper(self):
        changed = [node.model_copy(update={"text": node.text + "!"}) for node in self.store.docstore.docs.values()]
        self.store.docstore.add_documents(changed)


# The stores that the conformance suite runs on. Those with no function are the frameworks' own, in memory.
STORES = {
    "langchain-memory": (LangChain, None),
    "langchain-faiss": (LangChain, stores.langchain_faiss),
    "langchain-chroma": (LangChain, stores.langchain_chroma),
    "langchain-qdrant": (LangChain, stores.langchain_qdrant),
    "langchain-pgvector": (LangChain, stores.langchain_pgvector),
    "langgraph-memory": (LangGraph, None),
    "langgraph-sqlite": (LangGraph, stores.langgraph_sqlite),
    "langgraph-postgres": (LangGraph, stores.langgraph_postgres),
    "llamaindex-memory": (LlamaIndex, None),
    "llamaindex-faiss": (LlamaIndex, stores.llamaindex_faiss),
    "llamaindex-chroma": (LlamaIndex, stores.llamaindex_chroma),
    "llamaindex-qdrant": (LlamaIndex, stores.llamaindex_qdrant),
    "llamaindex-pgvector": (LlamaIndex, stores.llamaindex_pgvector),
    "mem0-faiss": (Mem0, stores.mem0_faiss),
    "mem0-chroma": (Mem0, stores.mem0_chroma),
    "mem0-qdrant": (Mem0, None),
    "mem0-pgvector": (Mem0, stores.mem0_pgvector),
    "mem0-supabase": (Mem0, stores.mem0_supabase),
}


def is_on_postgres(name):
    return name.endswith(("pgvector", "postgres", "supabase"))


def open_app(name, place, is_async=False):
    kind, open_store = STORES[name]

    def run(awaitable):
        # A runner would otherwise keep the labels of its first call.
        return place.runner.run(awaitable, context=contextvars.copy_context())

    return kind(is_async, open_store and open_store(place, is_async), run)


def stopped_write(framework, *args, **kwargs):
    return stopped(framework.write, *args, **kwargs)


def stopped(write, *args, **kwargs):
    """Makes a write that must be stopped, and gives what the caller was told by default."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", memsieve.WriteStoppedWarning)
        try:
            write(*args, **kwargs)
        except memsieve.WriteStopped as error:
            return error.stopped[0]
        except memsieve.WriteStoppedWarning as warning:
            return warning.stopped
    raise AssertionError("the write was not stopped")
