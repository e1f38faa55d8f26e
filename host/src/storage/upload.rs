//! Handing a part's bytes to the task that sends them.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;

use super::pool::{Buffer, Pool};
use super::runtime::{start, wait};
use super::{NewFile, Receipt};
use crate::Monitor;

pub const PIECE_BYTES: usize = 1 << 20;

/// The bytes of a file. Each piece but the last is [`PIECE_BYTES`] long, so the last may be empty.
pub struct Pieces(mpsc::Receiver<Bytes>);

impl Pieces {
    /// The next piece, and whether it is the last.
    pub async fn next(&mut self) -> io::Result<(Bytes, bool)> {
        let piece = self.0.recv().await.ok_or_else(|| io::Error::other("the file was never finished"))?;
        let is_last = piece.len() < PIECE_BYTES;
        Ok((piece, is_last))
    }
}

/// A remote file that is being written.
struct Upload {
    piece: Buffer,
    pool: Pool,
    sender: mpsc::Sender<Bytes>,
    /// Whether it is more than one piece.
    is_large: bool,
    sending: BoxFuture<'static, io::Result<Receipt>>,
    monitor: Arc<Monitor>,
}

/// A file whose bytes go to `send`, which is given up if the file is dropped.
pub fn upload<F>(monitor: &Arc<Monitor>, send: impl FnOnce(Pieces) -> F) -> Box<dyn NewFile>
where
    F: Future<Output = io::Result<Receipt>> + Send + 'static,
{
    let (sender, receiver) = mpsc::channel(2);
    let sending = start(send(Pieces(receiver))).boxed();
    let pool = Pool::default();
    Box::new(Upload { piece: pool.take(0), pool, sender, is_large: false, sending, monitor: Arc::clone(monitor) })
}

impl Upload {
    fn send_piece(&mut self) -> io::Result<()> {
        let piece = Bytes::from_owner(std::mem::replace(&mut self.piece, self.pool.take(0)));
        if wait(self.sender.send(piece).map(Ok), &self.monitor)?.is_err() {
            // Only a failure ends the task early.
            self.outcome()?;
        }
        Ok(())
    }

    fn outcome(&mut self) -> io::Result<Receipt> {
        let failed = async { Err(io::Error::other("an earlier write failed")) }.boxed();
        wait(std::mem::replace(&mut self.sending, failed), &self.monitor)
    }
}

impl NewFile for Upload {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while let Some((start, rest)) = bytes.split_at_checked(PIECE_BYTES - self.piece.bytes.len()) {
            self.piece.bytes.reserve_exact(start.len());
            self.piece.bytes.extend(start);
            self.send_piece()?;
            self.piece.bytes.reserve_exact(PIECE_BYTES);
            (self.is_large, bytes) = (true, rest);
        }
        self.piece.bytes.extend(bytes);
        Ok(())
    }

    fn close(&mut self) -> io::Result<()> {
        self.send_piece()?;
        // A large file holds too much memory to be left on its way while the next begins.
        if self.is_large {
            self.sending = std::future::ready(Ok(self.outcome()?)).boxed();
        }
        Ok(())
    }

    fn receipt(mut self: Box<Self>) -> io::Result<Receipt> {
        self.outcome()
    }
}
