//! The database as many threads use it.

use std::path::Path;
use std::sync::mpsc;

use parking_lot::Mutex;
use rusqlite::Connection;

use crate::api::FailureKind;
use crate::server::Result;

/// The most changes in one commit.
const MAX_BATCH: usize = 256;
/// Several, so that one long query holds up no other.
const READERS: usize = 4;

/// Makes a change, and gives what is to be told whether it was committed.
type Change = Box<dyn FnOnce(&mut Connection) -> Reply + Send>;
type Reply = Box<dyn FnOnce(Result<()>)>;

/// One thread writes. It commits together all the changes that came while it waited for the disk, so a
/// busy server syncs no more often than an idle one. Readers see only what is on the disk, and never wait for it.
pub struct Database {
    readers: Vec<Mutex<Connection>>,
    changes: mpsc::Sender<Change>,
}

fn commit(sql: &mut Connection, changes: Vec<Change>) {
    let mut outcome = sql.execute_batch("BEGIN IMMEDIATE").map_err(Into::into);
    // Some errors, such as a full disk, end the whole transaction. The changes after one are dropped.
    let replies: Vec<_> = changes.into_iter().map_while(|change| (!sql.is_autocommit()).then(|| change(sql))).collect();
    outcome = outcome.and_then(|()| Ok(sql.execute_batch("COMMIT")?));
    if let Err(crate::api::Failure { message, .. }) = &outcome {
        tracing::error!(error = message, "cannot commit");
        _ = sql.execute_batch("ROLLBACK");
    }
    replies.into_iter().for_each(|reply| reply(outcome.clone()));
}

impl Database {
    pub fn open(path: &Path) -> Result<Self> {
        let (mut writer, (changes, waiting)) = (super::open(path)?, mpsc::channel());
        std::thread::Builder::new().name("mrhost-database".into()).spawn(move || {
            while let Ok(first) = waiting.recv() {
                commit(&mut writer, [first].into_iter().chain(waiting.try_iter()).take(MAX_BATCH).collect());
            }
        })?;
        Ok(Self { readers: (0..READERS).map(|_| super::open(path).map(Mutex::new)).collect::<Result<_>>()?, changes })
    }

    /// All of `read` sees one state.
    pub fn read<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let free = self.readers.iter().find_map(Mutex::try_lock);
        let mut reader = free.unwrap_or_else(|| self.readers[rand::random_range(..READERS)].lock());
        read(&*reader.transaction_with_behavior(rusqlite::TransactionBehavior::Deferred)?)
    }

    /// Returns once the change is on the disk. One that fails leaves nothing.
    pub fn write<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (answer, answered) = mpsc::sync_channel(1);
        _ = self.changes.send(Box::new(move |sql| {
            let made = sql.savepoint().map_err(Into::into).and_then(|sql| {
                let value = change(&sql)?;
                sql.commit()?;
                Ok(value)
            });
            Box::new(move |committed| _ = answer.send(made.and_then(|value| committed.map(|()| value))))
        }));
        answered.recv().map_err(|_| FailureKind::Storage.because("the database cannot be written"))?
    }
}
