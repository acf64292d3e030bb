//! Gets one message to the webhook's receiver.

use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

use super::signing::{WebhookSecret, signatures};

pub const TIMEOUT: Duration = Duration::from_secs(5);
/// The pause before each try.
const TRIES: [Duration; 3] = [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(4)];

/// An `http://` or `https://` URL. It never prints, since such URLs often hold a secret.
#[derive(Clone)]
pub struct WebhookUrl(Uri);

impl FromStr for WebhookUrl {
    type Err = &'static str;

    fn from_str(url: &str) -> Result<Self, Self::Err> {
        let is_web = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        url.parse().ok().filter(is_web).map(Self).ok_or("the webhook must be an http:// or https:// URL")
    }
}

impl std::fmt::Debug for WebhookUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("WebhookUrl")
    }
}

pub struct Receiver {
    client: ureq::Agent,
    url: Uri,
    secrets: Vec<WebhookSecret>,
}

impl Receiver {
    pub fn new(WebhookUrl(url): WebhookUrl, secrets: Vec<WebhookSecret>) -> Self {
        Self { client: client(), url, secrets }
    }

    /// Returns whether the receiver took it in one of the tries. They all have one id.
    pub fn post(&self, body: &str) -> bool {
        let mut random = [0; 16];
        if getrandom::fill(&mut random).is_err() {
            return false;
        }
        let id = format!("msg_{:032x}", u128::from_le_bytes(random));
        for pause in TRIES {
            std::thread::sleep(pause);
            if self.try_to_post(&id, body) {
                return true;
            }
        }
        false
    }

    fn try_to_post(&self, id: &str, body: &str) -> bool {
        let now = Timestamp::now().as_second();
        let mut request =
            self.client.post(&self.url).header("webhook-id", id).header("webhook-timestamp", now);
        if !self.secrets.is_empty() {
            request = request.header("webhook-signature", signatures(&self.secrets, id, now, body));
        }
        request.content_type("application/json").send(body).is_ok_and(|answer| answer.status().is_success())
    }
}

fn client() -> ureq::Agent {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    ureq::Agent::config_builder()
        .timeout_global(Some(TIMEOUT))
        .max_redirects(0)
        .tls_config(tls)
        .build()
        .new_agent()
}
