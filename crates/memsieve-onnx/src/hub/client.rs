//! One try of a request for one file: its redirects, who is shown the token, and what its status means.

use std::io;
use std::time::Duration;

use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::address::{self, HUGGING_FACE, is_same_origin};
use super::retry::{self, Failure, Retries};
use super::wanted::Wanted;
use super::{Hub, header};
use crate::Result;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 20;

pub(super) type Reply = Response<Body>;

/// Asks the hub for one file.
pub(super) struct Client<'a> {
    hub: &'a Hub,
    pub wanted: &'a Wanted<'a>,
    url: Uri,
    agent: Agent,
}

impl<'a> Client<'a> {
    /// In offline mode there is no client, so nothing can send a request.
    pub fn new(hub: &'a Hub, wanted: &'a Wanted<'a>) -> Result<Self> {
        if hub.offline {
            return Err(wanted.problem(format!(
                "is not in `{}`, and HF_HUB_OFFLINE is set; unset it and run `memsieve fetch`",
                hub.cache.display()
            )));
        }
        let url = wanted.url(&hub.endpoint).parse();
        let url = url.map_err(|_| wanted.unreachable("HF_ENDPOINT is not a URL"))?;
        Ok(Self { hub, wanted, url, agent: agent(hub.timeout) })
    }

    /// The hub's own word on the file: a success, a 404, or its redirect to where the bytes are stored.
    pub fn head(&self) -> Result<Reply, Failure> {
        let is_still_the_hub = |reply: &Reply, target: &Uri| {
            // A mirror may hand a request over to Hugging Face itself.
            let is_hub = self.is_endpoint(target) || is_same_origin(target, &Uri::from_static(HUGGING_FACE));
            is_hub && !reply.headers().contains_key("x-linked-etag")
        };
        self.follow(&Method::HEAD, 0, is_still_the_hub)
    }

    /// The file from byte `start` on. Each try begins at the hub, since its links to the storage expire.
    pub fn get(&self, start: u64) -> Result<Reply, Failure> {
        self.follow(&Method::GET, start, |_, _| true)
    }

    pub fn retries(&self) -> Retries<'a> {
        Retries::new(self.wanted, self.hub.sleep)
    }

    /// A failure that another try would not mend.
    pub fn lasting(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Lasting(self.wanted.unreachable(cause))
    }

    fn follow(
        &self,
        method: &Method,
        start: u64,
        should_follow: impl Fn(&Reply, &Uri) -> bool,
    ) -> Result<Reply, Failure> {
        let mut url = self.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(method, &url, start)?;
            self.check_status(&reply, &url)?;
            if !reply.status().is_redirection() {
                return Ok(reply);
            }
            let target = header(reply.headers(), "location").and_then(|to| address::join(&url, to));
            url = target.ok_or_else(|| self.lasting("a redirect leads nowhere"))?;
            if !should_follow(&reply, &url) {
                return Ok(reply);
            }
        }
        Err(self.lasting("there are too many redirects"))
    }

    fn is_endpoint(&self, url: &Uri) -> bool {
        is_same_origin(url, &self.url)
    }

    fn send(&self, method: &Method, url: &Uri, start: u64) -> Result<Reply, Failure> {
        if let Some(token) = &self.hub.token
            && self.is_endpoint(url)
        {
            let reply = self.send_as(Some(token), method, url, start)?;
            // A login that has expired must not keep anyone from a public model.
            if reply.status() != StatusCode::UNAUTHORIZED {
                return Ok(reply);
            }
        }
        self.send_as(None, method, url, start)
    }

    fn send_as(&self, token: Option<&str>, method: &Method, url: &Uri, start: u64) -> Result<Reply, Failure> {
        // The length and the ranges of a compressed reply would not be the file's.
        let mut request = Request::builder().method(method).uri(url).header("accept-encoding", "identity");
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if start > 0 {
            request = request.header("range", format!("bytes={start}-"));
        }
        let request = request.body(()).map_err(|_| self.lasting("the token is not one line of text"))?;
        let failure = |error| if may_pass(&error) { Failure::passing(error) } else { self.lasting(error) };
        self.agent.run(request).map_err(failure)
    }

    /// Lets through the statuses whose meaning depends on the request.
    fn check_status(&self, reply: &Reply, url: &Uri) -> Result<(), Failure> {
        let status = reply.status();
        let code = header(reply.headers(), "x-error-code");
        let refusal = |problem| Err(Failure::Lasting(self.wanted.problem(problem)));
        match (status.as_u16(), code) {
            (408 | 429 | 500..=599, _) => Err(retry::busy(status, reply.headers())),
            (_, Some("RevisionNotFound")) => Err(Failure::Lasting(self.wanted.unknown_revision())),
            (_, Some("GatedRepo")) => {
                refusal("is gated; accept its terms on Hugging Face, and run `hf auth login` or set HF_TOKEN")
            }
            (401 | 403, _) | (_, Some("RepoNotFound")) if self.is_endpoint(url) || code.is_some() => refusal(
                "is not on Hugging Face, or is private; check its name in the policy, or run `hf auth login` \
                 or set HF_TOKEN",
            ),
            (200..=399 | 404 | 416, _) => Ok(()),
            _ => Err(self.lasting(status)),
        }
    }
}

fn agent(timeout: Duration) -> Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_resolve(Some(timeout.min(CONNECT_TIMEOUT)))
        .timeout_connect(Some(timeout.min(CONNECT_TIMEOUT)))
        .timeout_per_read(Some(timeout))
        .user_agent(concat!("memsieve/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

/// Whether the network is at fault, and not a setting or a certificate.
fn may_pass(error: &ureq::Error) -> bool {
    use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol, Timeout};
    match error {
        // rustls reports a refused certificate as invalid data.
        Io(error) => error.kind() != io::ErrorKind::InvalidData,
        Timeout(_) | HostNotFound | ConnectionFailed | Protocol(_) => true,
        _ => false,
    }
}
