"""Opens each real store that a framework offers. Those on PostgreSQL have an HNSW index, in a database of their own."""

import asyncio
import os
import uuid
from contextlib import ExitStack
from functools import cached_property

import psycopg
from sqlalchemy import make_url

import langchain_store
import llamaindex_index
from story import DIMENSIONS


class Place(ExitStack):
    """Where one store lives, and what closes it. Another process opens the same store by its folder and database."""

    def __init__(self, folder, database=None):
        super().__init__()
        self.folder = folder
        # Connections of `async` drivers belong to one event loop.
        self.runner = self.enter_context(asyncio.Runner())
        self.is_new = database is None
        if database:
            self.database = database

    @cached_property
    def database(self):
        server = os.environ["MEMSIEVE_TEST_PGVECTOR"]
        name = f"store_{uuid.uuid4().hex}"
        execute(server, f"CREATE DATABASE {name}")
        self.callback(execute, server, f"DROP DATABASE {name} WITH (FORCE)")
        url = make_url(server).set(drivername="postgresql", database=name).render_as_string(hide_password=False)
        execute(url, "CREATE EXTENSION vector")
        return url

    def database_with(self, driver):
        return self.database.replace("postgresql:", f"postgresql+{driver}:", 1)


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def chroma_client(place):
    import chromadb

    client = chromadb.PersistentClient(str(place.folder / "chroma"), chromadb.Settings(anonymized_telemetry=False))
    place.callback(client.close)
    return client


def langchain_faiss(place, is_async):
    import faiss
    from langchain_community.docstore import InMemoryDocstore
    from langchain_community.vectorstores import FAISS

    return FAISS(langchain_store.Offline(), faiss.IndexFlatL2(DIMENSIONS), InMemoryDocstore(), {}, normalize_L2=True)


def langchain_chroma(place, is_async):
    from langchain_chroma import Chroma

    cosine = {"hnsw": {"space": "cosine"}}
    return Chroma("notes", langchain_store.Offline(), client=chroma_client(place), collection_configuration=cosine)


def langchain_qdrant(place, is_async):
    from langchain_qdrant import QdrantVectorStore
    from qdrant_client import QdrantClient, models

    client = QdrantClient(":memory:")
    client.create_collection("notes", models.VectorParams(size=DIMENSIONS, distance=models.Distance.COSINE))
    return QdrantVectorStore(client, "notes", langchain_store.Offline())


def langchain_pgvector(place, is_async, **table):
    from langchain_postgres import PGEngine, PGVectorStore
    from langchain_postgres.v2.indexes import HNSWIndex

    engine = PGEngine.from_connection_string(place.database_with("psycopg"))
    place.callback(lambda: place.runner.run(engine.close()))
    if place.is_new:
        engine.init_vectorstore_table("notes", DIMENSIONS, **table)
    columns = [column.name for column in table.get("metadata_columns", ())]
    store = PGVectorStore.create_sync(engine, langchain_store.Offline(), "notes", metadata_columns=columns)
    if place.is_new:
        store.apply_vector_index(HNSWIndex())
    return store


def langgraph_sqlite(place, is_async):
    from langgraph.store.sqlite import SqliteStore
    from langgraph.store.sqlite.aio import AsyncSqliteStore

    # It has no index, since not every Python can load SQLite's extension for vectors.
    kind = AsyncSqliteStore if is_async else SqliteStore
    return langgraph_store(place, kind.from_conn_string(str(place.folder / "store.db")))


def langgraph_postgres(place, is_async):
    from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

    kind = AsyncPostgresStore if is_async else PostgresStore
    index = {"dims": DIMENSIONS, "embed": langchain_store.Offline(), "fields": ["text"]}
    return langgraph_store(place, kind.from_conn_string(place.database, index=index))


def langgraph_store(place, opened):
    if hasattr(opened, "__enter__"):
        store = place.enter_context(opened)
        store.setup()
        return store
    store = place.runner.run(opened.__aenter__())
    place.callback(lambda: place.runner.run(opened.__aexit__(None, None, None)))
    place.runner.run(store.setup())
    return store


def index_on(vector_store):
    from llama_index.core import StorageContext, VectorStoreIndex

    storage = StorageContext.from_defaults(vector_store=vector_store)
    return VectorStoreIndex([], storage_context=storage, embed_model=llamaindex_index.Offline())


def llamaindex_faiss(place, is_async):
    import faiss
    from llama_index.vector_stores.faiss import FaissMapVectorStore

    return index_on(FaissMapVectorStore(faiss.IndexIDMap2(faiss.IndexFlatL2(DIMENSIONS))))


def llamaindex_chroma(place, is_async):
    from llama_index.vector_stores.chroma import ChromaVectorStore

    collection = chroma_client(place).get_or_create_collection("notes", configuration={"hnsw": {"space": "cosine"}})
    return index_on(ChromaVectorStore(collection))


def llamaindex_qdrant(place, is_async):
    from llama_index.vector_stores.qdrant import QdrantVectorStore
    from qdrant_client import AsyncQdrantClient, QdrantClient

    client = QdrantClient(":memory:")
    aclient = AsyncQdrantClient(":memory:")
    # Two clients of one server see the same collections.
    aclient._client.collections = client._client.collections
    return index_on(QdrantVectorStore("notes", client, aclient))


def llamaindex_pgvector(place, is_async):
    from llama_index.vector_stores.postgres import PGVectorStore

    store = PGVectorStore(
        place.database_with("psycopg2"),
        place.database_with("asyncpg"),
        "notes",
        "public",
        embed_dim=DIMENSIONS,
        hnsw_kwargs={"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": 40},
    )
    place.callback(lambda: place.runner.run(store.close()))
    return index_on(store)


def mem0_faiss(place, is_async):
    from mem0.vector_stores.faiss import FAISS

    return FAISS("notes", str(place.folder / "faiss"), "cosine", embedding_model_dims=DIMENSIONS)


def mem0_chroma(place, is_async):
    from mem0.vector_stores.chroma import ChromaDB

    return ChromaDB("notes", chroma_client(place))


def mem0_pgvector(place, is_async):
    from mem0.vector_stores.pgvector import PGVector

    unused = dict.fromkeys(("dbname", "user", "password", "host", "port"))
    store = PGVector(
        collection_name="notes",
        embedding_model_dims=DIMENSIONS,
        diskann=False,
        hnsw=True,
        connection_string=place.database,
        **unused,
    )
    place.callback(store.connection_pool.close)
    return store


def mem0_supabase(place, is_async):
    from mem0.vector_stores.supabase import Supabase

    store = Supabase(place.database, "notes", DIMENSIONS)
    place.callback(store.db.disconnect)
    return store
