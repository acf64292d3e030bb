"""The parts through which LlamaIndex's pipelines and engines call the guard."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from llama_index.core.bridge.pydantic import Field
from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import BaseNode, NodeWithScore, QueryBundle, TransformComponent

from .._adapter import Adapter, Found, Plan, arun, method, run
from ._nodes import passage_of

if TYPE_CHECKING:
    from ._guard import IndexGuard
else:
    # That module imports this one, and pydantic needs a class.
    IndexGuard = Adapter


class GuardTransform(TransformComponent):
    adapter: IndexGuard = Field(exclude=True)

    def __call__(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        return run(self.adapter._transform(nodes))

    async def acall(self, nodes: Sequence[BaseNode], **kwargs: Any) -> Sequence[BaseNode]:
        return await arun(self.adapter._transform(nodes))

    @classmethod
    def class_name(cls) -> str:
        return "GuardTransform"

    def to_dict(self, **kwargs: Any) -> dict[str, Any]:
        """A pipeline's cache is keyed by this, and must not reuse the verdicts of another policy or scope."""
        return super().to_dict(**kwargs) | {"screening": self.adapter._cache_key()}

    def __getstate__(self) -> NoReturn:
        raise TypeError(
            "memsieve's transform cannot be sent to another process; run the pipeline without `num_workers`"
        )


class GuardPostprocessor(BaseNodePostprocessor):
    adapter: IndexGuard = Field(exclude=True)

    @classmethod
    def class_name(cls) -> str:
        return "GuardPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return run(self.adapter._filter(nodes, query_bundle))

    async def _apostprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        return await arun(self.adapter._filter(nodes, query_bundle))


class GuardRetriever(BaseRetriever):
    """Retrieves from the index, and asks it for more where poison took the top places."""

    def __init__(self, adapter: IndexGuard, similarity_top_k: int, options: dict[str, Any]) -> None:
        index = adapter._needed_index()
        super().__init__(callback_manager=index._callback_manager)
        self.similarity_top_k = similarity_top_k
        self._adapter = adapter
        self._options = options
        self._unguarded = index.as_retriever

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return run(self._top(query_bundle))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await arun(self._top(query_bundle))

    def _top(self, bundle: QueryBundle) -> Plan[list[NodeWithScore]]:
        def first(count: int) -> Plan[Found[NodeWithScore]]:
            # The retriever leaves the query's embedding in the bundle, so it is made once.
            hits = yield method(self._unguarded(similarity_top_k=count, **self._options), "retrieve", bundle)
            return [(hit, passage_of(hit.node)) for hit in hits]

        read = yield from self._adapter._read(bundle.query_str, bundle.embedding)
        return (yield from read.top(self.similarity_top_k, first))
