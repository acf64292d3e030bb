//! Accepts connections until a signal. axum's own loop would let slow or idle clients pile up.

mod connections;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::OwnedSemaphorePermit;

use self::connections::Connections;
pub use self::connections::{Connection, Stage};
use crate::{Service, api};

/// How long the requests in hand get to finish.
pub const GRACE: Duration = Duration::from_secs(25);
const MAX_CONNECTIONS: u64 = 2048;
/// Of the limit on open files, these are left to the state, the models and the webhook.
const OTHER_FILES: u64 = 256;
/// A caller that finds the system's queue of new connections full waits a second before it tries again.
const BACKLOG: i32 = 4096;
/// It also ends an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_HEADER_BYTES: usize = 64 << 10;

pub async fn run(
    listener: std::net::TcpListener,
    service: Arc<Service>,
    on_ready: impl FnOnce(),
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    SockRef::from(&listener).listen(BACKLOG)?;
    let listener = TcpListener::from_std(listener)?;
    let mut server = Server::new(api::router(&service));
    let mut stop = std::pin::pin!(signals(service)?);
    on_ready();
    loop {
        tokio::select! {
            () = server.accept(&listener) => {}
            () = &mut stop => break,
        }
    }
    drop(listener);
    tracing::info!("finishing the requests in hand");
    _ = tokio::time::timeout(GRACE, server.open.shutdown()).await;
    Ok(())
}

struct Server {
    router: Router,
    http: http1::Builder,
    connections: Connections,
    open: GracefulShutdown,
}

impl Server {
    fn new(router: Router) -> Self {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
        let files = raise_file_limit(MAX_CONNECTIONS + OTHER_FILES);
        let limit = files.saturating_sub(OTHER_FILES).max(files / 2);
        Self { router, http, connections: Connections::new(limit as usize), open: GracefulShutdown::new() }
    }

    async fn accept(&mut self, listener: &TcpListener) {
        match listener.accept().await {
            Ok((socket, _)) => {
                let place = self.connections.make_place().await;
                self.serve(socket, place);
            }
            Err(error) => {
                // The usual cause is that something else has used up the open files.
                tracing::warn!("cannot accept a connection: {error}");
                self.connections.close_one();
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }

    fn serve(&mut self, socket: TcpStream, place: OwnedSemaphorePermit) {
        _ = socket.set_nodelay(true);
        let connection = Connection::new();
        let for_requests = connection.clone();
        let router = TowerToHyperService::new(self.router.clone());
        let answer = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(for_requests.clone());
            router.call(request)
        });
        let served = self.open.watch(self.http.serve_connection(TokioIo::new(socket), answer));
        let task = tokio::spawn(async move {
            let _place = place;
            _ = served.await;
        });
        self.connections.add(connection, task.abort_handle());
    }
}

/// Returns how many of the wanted files the process may have open.
#[cfg(unix)]
fn raise_file_limit(wanted: u64) -> u64 {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let Some(current) = limit.current.filter(|&current| current < wanted) else { return wanted };
    let raised = limit.maximum.map_or(wanted, |maximum| maximum.min(wanted));
    match setrlimit(Resource::Nofile, Rlimit { current: Some(raised), ..limit }) {
        Ok(()) => raised,
        Err(_) => current,
    }
}

#[cfg(not(unix))]
fn raise_file_limit(wanted: u64) -> u64 {
    wanted
}

/// Installs the handlers at once. The future ends when the service is to stop.
#[cfg(unix)]
fn signals(service: Arc<Service>) -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::spawn(async move {
        while hangup.recv().await.is_some() {
            let service = Arc::clone(&service);
            if let Ok(Err(error)) = tokio::task::spawn_blocking(move || service.reload(&[])).await {
                tracing::error!("the old policy stays in force: {error}");
            }
        }
    });
    Ok(async move { _ = tokio::select! { one = interrupt.recv() => one, one = terminate.recv() => one } })
}

#[cfg(not(unix))]
fn signals(_: Arc<Service>) -> io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
