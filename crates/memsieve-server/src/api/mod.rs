//! The routes. Each is declared once, and gets its token check, its bounds and its OpenAPI entry from that.

mod call;
mod caller;
mod conversations;
mod health;
mod held;
mod input;
mod openapi;
mod operator;
mod permission;
mod problem;
mod reads;
mod writes;

use std::sync::Arc;

use axum::extract::{Path, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use axum::{Json, Router, middleware};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use self::call::{Access, Call, Work};
pub use self::caller::Callers;
use self::health::Readiness;
use self::openapi::Document;
use self::problem::{Answer, Problem};
use crate::{Service, metrics, page};

/// The input or output of a route that has none.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct OfScope {
    /// The user's scope. A `*` in it is no wildcard.
    scope: Option<String>,
}

struct Api {
    router: Router,
    document: Document,
    service: Arc<Service>,
}

/// What is declared of a route.
#[derive(Clone, Copy)]
struct Route {
    path: &'static str,
    summary: &'static str,
    access: Access,
    work: Work,
}

impl Route {
    fn work(self, work: Work) -> Self {
        Self { work, ..self }
    }
}

impl Access {
    fn route(self, path: &'static str, summary: &'static str) -> Route {
        Route { path, summary, access: self, work: Work::Light }
    }
}

impl Api {
    /// The input is the query string.
    fn get<I: Input, O: Output>(self, route: Route, handler: fn(&Call, I) -> Answer<O>) -> Self {
        self.add(Method::GET, route, handler)
    }

    /// The input is a JSON body.
    fn post<I: Input, O: Output>(self, route: Route, handler: fn(&Call, I) -> Answer<O>) -> Self {
        self.add(Method::POST, route, handler)
    }

    fn add<I: Input, O: Output>(
        mut self,
        method: Method,
        route: Route,
        handler: fn(&Call, I) -> Answer<O>,
    ) -> Self {
        self.document.add::<I, O>(&method, &route);
        self.add_raw(&method, route, move |call, input| handler(call, input).map(Json))
    }

    fn add_raw<I: Input, R: IntoResponse>(
        mut self,
        method: &Method,
        route: Route,
        handler: impl Fn(&Call, I) -> Answer<R> + Clone + Send + Sync + 'static,
    ) -> Self {
        let service = Arc::clone(&self.service);
        let answer = move |id: Result<Path<String>, _>, request: Request| {
            let id =
                id.map_or_else(|_: axum::extract::rejection::PathRejection| String::new(), |Path(id)| id);
            call::answer(Arc::clone(&service), route, id, request, handler.clone())
        };
        let filter = if method == Method::GET { MethodFilter::GET } else { MethodFilter::POST };
        self.router = self.router.route(route.path, on(filter, answer));
        self
    }
}

trait Input: DeserializeOwned + JsonSchema + 'static {}
impl<T: DeserializeOwned + JsonSchema + 'static> Input for T {}
trait Output: Serialize + JsonSchema + 'static {}
impl<T: Serialize + JsonSchema + 'static> Output for T {}

pub fn router(service: &Arc<Service>) -> Router {
    let api = Api { router: Router::new(), document: Document::default(), service: Arc::clone(service) };
    let groups = [writes::routes, reads::routes, conversations::routes, held::routes, operator::routes];
    let mut api = groups.into_iter().fold(api, |api, add_routes| add_routes(api));

    let metrics = Access::Monitor.route("/metrics", "Prometheus metrics");
    api.document.add_text(metrics.path, metrics.summary, Some(metrics.access));
    api.document.add_text("/health/live", "Whether the process answers", None);
    api.document.add_text(
        "/health/ready",
        "Whether it can screen: it has a free place, its state answers, and the baseline can be read",
        None,
    );
    let document = Arc::new(std::mem::take(&mut api.document).finish());
    let api = api
        .add_raw(&Method::GET, metrics, |call, Nothing {}| {
            Ok(([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], metrics::render(&call.service)?))
        })
        .add_raw(&Method::GET, Access::Any.route("/openapi.json", ""), move |_, Nothing {}| {
            Ok(Json(Arc::clone(&document)))
        });

    let readiness = Readiness::default();
    let for_ready = Arc::clone(service);
    let for_unknown = Arc::clone(service);
    // Without a token, not even which routes exist is told.
    let unknown = move |status, words: &'static str| {
        let service = Arc::clone(&for_unknown);
        let route = Access::Any.route("unknown", "");
        move |request| {
            call::answer(service, route, String::new(), request, move |_, _: serde_json::Value| {
                Err::<(), _>(Problem::new(status, words))
            })
        }
    };
    api.router
        .route("/", get(page::sign_in))
        .route("/health/live", get("ok\n"))
        .route("/health/ready", get(move || readiness.answer(for_ready)))
        .method_not_allowed_fallback(unknown(
            StatusCode::METHOD_NOT_ALLOWED,
            "this route takes another method",
        ))
        .fallback(unknown(StatusCode::NOT_FOUND, "there is no such route; see /openapi.json"))
        .layer(middleware::map_response(harden))
}

async fn harden(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in [
        (header::CACHE_CONTROL, "no-store"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
        (header::HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
        (header::HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        headers.entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
