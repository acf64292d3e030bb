//! Copy this file: it puts a guard in front of any rig `VectorStoreIndex`.

use memsieve::{Entry, Guard, Query, Retrieval};
use rig_core::vector_store::{
    VectorSearchIdResult, VectorSearchRequest, VectorSearchResult, VectorStoreError, VectorStoreIndex,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A document, with the seal of its verdict.
#[derive(Serialize, Deserialize)]
pub struct Note {
    pub text: String,
    pub seal: Option<String>,
}

/// An index of [`Note`]s that returns no poison. Give it to an agent in place of `index`.
pub struct Guarded<I> {
    pub index: I,
    pub guard: Guard,
    pub scope: String,
}

impl<I: VectorStoreIndex> VectorStoreIndex for Guarded<I> {
    type Filter = I::Filter;

    async fn top_n<T: DeserializeOwned>(
        &self,
        request: VectorSearchRequest<I::Filter>,
    ) -> Result<Vec<VectorSearchResult<T>>, VectorStoreError> {
        let query = Query::new(request.query()).scope(&self.scope);
        let hits = self.index.top_n::<Note>(request).await?;
        let passages = hits.iter().map(|hit| {
            Entry::new(&hit.document.text).id(&hit.id).seal(hit.document.seal.as_deref().unwrap_or_default())
        });
        let filtered = self.guard.filter_async(Retrieval::new(query, passages)).await;
        let mut shown = Vec::new();
        for VectorSearchResult { score, id, document } in
            filtered.map_err(VectorStoreError::datastore)?.keep(hits)
        {
            // The agent has no use for the seal.
            let document = serde_json::from_value(serde_json::json!({ "text": document.text }))?;
            shown.push(VectorSearchResult { score, id, document });
        }
        Ok(shown)
    }

    async fn top_n_ids(
        &self,
        request: VectorSearchRequest<I::Filter>,
    ) -> Result<Vec<VectorSearchIdResult>, VectorStoreError> {
        let hits = self.top_n::<Note>(request).await?;
        Ok(hits.into_iter().map(|hit| VectorSearchIdResult { score: hit.score, id: hit.id }).collect())
    }
}
