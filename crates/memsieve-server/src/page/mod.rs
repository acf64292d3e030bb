//! The review page: one document with no data in it, which loads nothing else.

use std::sync::LazyLock;

use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256};

/// The files share one scope, so the page needs no build step and no further request. `main.js` starts it.
const SCRIPT: &str = concat!(
    include_str!("elements.js"),
    include_str!("text.js"),
    include_str!("store.js"),
    include_str!("answers.js"),
    include_str!("service.js"),
    include_str!("session.js"),
    include_str!("actions.js"),
    include_str!("filter.js"),
    include_str!("lists.js"),
    include_str!("queue.js"),
    include_str!("picks.js"),
    include_str!("decisions.js"),
    include_str!("history.js"),
    include_str!("detail.js"),
    include_str!("findings.js"),
    include_str!("source.js"),
    include_str!("revocations.js"),
    include_str!("periods.js"),
    include_str!("trends.js"),
    include_str!("main.js"),
);

/// The page, and the content security policy that lets its own script and style run and nothing else.
static PAGE: LazyLock<(String, String)> = LazyLock::new(|| {
    // A browser hashes them after it has made all line ends alike.
    let [script, style] = [SCRIPT, include_str!("style.css")].map(|text| text.replace('\r', ""));
    let hash = |text: &str| STANDARD.encode(Sha256::digest(text));
    let policy = format!(
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
        hash(&script),
        hash(&style)
    );
    (include_str!("index.html").replace("/* style */", &style).replace("/* script */", &script), policy)
});

/// A browser cannot send a token as it navigates. So the page is the body of the refusal, and asks for one.
pub async fn sign_in() -> impl IntoResponse {
    let (page, policy) = &*PAGE;
    let headers = [(header::WWW_AUTHENTICATE, "Bearer"), (header::CONTENT_SECURITY_POLICY, policy.as_str())];
    (StatusCode::UNAUTHORIZED, headers, Html(page.as_str()))
}
