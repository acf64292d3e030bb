"""What of a node is screened, and where it has its seal."""

from typing import Any

from llama_index.core.schema import BaseNode, MetadataMode

from .._adapter import SEAL_KEY, log_id, stored_seal
from ..entries import Entry


def text_of(node: BaseNode) -> str:
    """What the LLM is shown. The metadata is sorted, since a database may reorder it."""
    keys = list(node.metadata)
    if keys != sorted(keys):
        node = node.model_copy(update={"metadata": dict(sorted(node.metadata.items()))})
    return node.get_content(MetadataMode.LLM)


def passage_of(node: BaseNode) -> Entry:
    return Entry(text_of(node), log_id(node.node_id), seal=stored_seal(node.metadata.get(SEAL_KEY)))


def as_stored(node: BaseNode) -> BaseNode:
    """A copy with its metadata in JSON's types, as a store gives it back. A date or a tuple would read otherwise."""
    dumped: dict[str, Any] = node.model_dump(mode="json", include={"metadata"}, fallback=str)
    return node.model_copy(update={"metadata": dumped["metadata"]})


def sealed(node: BaseNode, seal: str | None) -> BaseNode:
    """A copy with this seal or none, hidden from the LLM and the embedding model."""
    metadata = {key: value for key, value in node.metadata.items() if key != SEAL_KEY}
    hidden = {
        keys: sorted({*getattr(node, keys), SEAL_KEY})
        for keys in ("excluded_embed_metadata_keys", "excluded_llm_metadata_keys")
    }
    return node.model_copy(update={"metadata": metadata | ({SEAL_KEY: seal} if seal else {}), **hidden})


def as_adopted(node: BaseNode) -> BaseNode:
    """A node that has a seal stays as it is, since that seal is over its present form."""
    return node if SEAL_KEY in node.metadata else as_stored(node)


def has_given_id(node: BaseNode) -> bool:
    """Whether its caller chose the id, and neither a splitter nor the node itself drew it."""
    return "id_" in node.model_fields_set and node.source_node is None
