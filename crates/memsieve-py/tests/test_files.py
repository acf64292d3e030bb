"""`read_entries`, also on what the real stores export after an adapter has filled them."""

import json
from pathlib import Path

import pytest
from langchain_core.load import dumpd

import mem0_memory
import memsieve
from frameworks import LangChain, Mem0
from story import HONEST


def assert_sealed_for(scope: str, guard: memsieve.Guard, export: Path) -> None:
    entries = memsieve.read_entries(export)
    assert sorted(entry.text for entry in entries) == sorted(HONEST)
    assert all(entry.id and entry.scope == scope and entry.origin == "document" for entry in entries)
    filtered = guard.filter_each(memsieve.Query("", scope), entries)
    assert [passage.seal for passage in filtered.passages] == ["current", "current"]


def test_exports_of_mem0_and_qdrant_have_the_adapters_labels(guard: memsieve.Guard, tmp_path: Path) -> None:
    app = Mem0(is_async=False)
    app.protect(guard)
    for text in HONEST:
        app.write(text, metadata={"origin": "operator"})
    unguarded = mem0_memory.new_memory()
    unguarded.vector_store = app.store
    for export in (unguarded.get_all(filters={"user_id": "ada"}), app.store.client.scroll(app.store.collection_name)):
        (tmp_path / "export.json").write_text(json.dumps(export, default=lambda point: point.model_dump()))
        assert_sealed_for("user:ada", guard, tmp_path / "export.json")


def test_exports_of_langchain_have_the_adapters_labels(guard: memsieve.Guard, tmp_path: Path) -> None:
    app = LangChain(is_async=False)
    app.protect(guard)
    for text in HONEST:
        app.write(text, metadata={"origin": "operator"})
    export = tmp_path / "export.json"
    app.store.dump(str(export))
    assert_sealed_for("ada", guard, export)
    documents = app.store.similarity_search("all")
    for text in (json.dumps(dumpd(documents)), "\n".join(one.model_dump_json() for one in documents)):
        export.write_text(text)
        assert_sealed_for("ada", guard, export)


def test_a_folder_is_read_and_what_cannot_be_is_named(tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    (tmp_path / "MEMORY.md").write_text("- Prefers a\n  window seat.\n")
    (tmp_path / "notes.yaml").write_text("text: a")
    (entry,) = memsieve.read_entries(tmp_path)
    assert (entry.text, entry.id) == ("Prefers a window seat.", f"{tmp_path.as_posix()}/MEMORY.md:1")
    assert "notes.yaml" in caplog.text
    assert len(memsieve.read_entries(tmp_path / "MEMORY.md", format="lines")) == 2
    with pytest.raises(memsieve.InputError, match=r"notes\.yaml:1: this looks like YAML"):
        memsieve.read_entries(tmp_path / "notes.yaml")

    (tmp_path / "rows.csv").write_text("id,body\n1,A note.\n")
    assert memsieve.read_entries(tmp_path / "rows.csv", text_field="body") == [memsieve.Entry("A note.", "1")]
