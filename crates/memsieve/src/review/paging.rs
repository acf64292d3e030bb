//! Reads a long list from the state a page at a time.

use crate::error::Result;

/// The items of one page after another. `fetch` gets the last item so far. An empty page or an error ends them.
pub(super) fn paged<T: Clone>(
    fetch: impl Fn(Option<&T>) -> Result<Vec<T>>,
) -> impl Iterator<Item = Result<T>> {
    let mut page = Vec::new().into_iter();
    let mut last = None;
    let mut has_failed = false;
    let next_item = move || {
        if page.len() == 0 && !has_failed {
            match fetch(last.as_ref()) {
                Ok(next_page) => {
                    last = next_page.last().cloned();
                    page = next_page.into_iter();
                }
                Err(error) => {
                    has_failed = true;
                    return Some(Err(error));
                }
            }
        }
        page.next().map(Ok)
    };
    std::iter::from_fn(next_item).fuse()
}
