//! Accepts connections until a signal. axum's own loop would let slow or idle clients pile up.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::{Service, api};

/// How long the requests in hand get to finish.
pub const GRACE: Duration = Duration::from_secs(25);
/// Under the usual limit of 1,024 open files, with room for the state's.
const MAX_CONNECTIONS: usize = 768;
/// It also ends an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_HEADER_BYTES: usize = 64 << 10;

pub async fn run(
    listener: std::net::TcpListener,
    service: Arc<Service>,
    on_ready: impl FnOnce(),
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, open) = (TcpListener::from_std(listener)?, GracefulShutdown::new());
    let (router, places) = (api::router(&service), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
    let mut stop = std::pin::pin!(signals(service)?);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    on_ready();
    loop {
        let next = async { (Arc::clone(&places).acquire_owned().await, listener.accept().await) };
        match tokio::select! { next = next => next, () = &mut stop => break } {
            (place, Ok((socket, _))) => {
                _ = socket.set_nodelay(true);
                let connection =
                    http.serve_connection(TokioIo::new(socket), TowerToHyperService::new(router.clone()));
                let connection = open.watch(connection);
                tokio::spawn(async move { drop((connection.await, place)) });
            }
            (_, Err(error)) => {
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    tracing::info!("finishing the requests in hand");
    _ = tokio::time::timeout(GRACE, open.shutdown()).await;
    Ok(())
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
