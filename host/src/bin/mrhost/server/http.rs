//! Connections. `axum::serve` would wait for a request's head for ever, and so let anyone use up the descriptors.

use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a client may be silent, before a request or within one.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// How long the rest of a refused upload is read. Closing at once would make the client's system drop the answer.
const LINGER: Duration = Duration::from_secs(2);
/// How long the requests in flight get when the server stops.
const LAST_REQUESTS: Duration = Duration::from_secs(3);

async fn converse(mut stream: TcpStream, router: axum::Router, stop: CancellationToken) {
    _ = stream.set_nodelay(true);
    // A client that stops reading a download would otherwise hold its request open for ever.
    _ = rustix::net::sockopt::set_tcp_user_timeout(&stream, 600_000);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    {
        let mut connection =
            std::pin::pin!(http.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router)));
        if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            _ = connection.await;
        }
    }
    stop.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink()))).await;
}

pub async fn serve(mut listener: TcpListener, router: axum::Router, stop: CancellationToken) {
    let connections = TaskTracker::new();
    // This `accept` outlasts errors, such as a lack of descriptors.
    while let Some((stream, _)) = stop.run_until_cancelled(axum::serve::Listener::accept(&mut listener)).await {
        connections.spawn(converse(stream, router.clone(), stop.clone()));
    }
    drop(listener);
    connections.close();
    _ = timeout(LAST_REQUESTS, connections.wait()).await;
}
