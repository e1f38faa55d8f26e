//! Closing a file without overtaking the DataNodes.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(4);

/// Pauses whenever `closing` could go on. A DataNode tells the NameNode of the last block just as
/// it answers the client. If the client gets there first it is put off, and the library then sleeps for 500 ms.
pub async fn unhurried<T>(closing: impl Future<Output = T>) -> T {
    let mut closing = pin!(closing);
    loop {
        if let Poll::Ready(closed) = futures::poll!(&mut closing) {
            return closed;
        }
        futures::pending!();
        tokio::time::sleep(PAUSE).await;
    }
}
