//! A job on the server, from its submission to its deletion.

use std::time::Duration;

use mrhost::{Error, ErrorKind, Message, Progress, Result};
use reqwest::Method;

use super::client::{Client, Fault, SILENCE};
use crate::api::{IDEMPOTENCY_KEY, Job, JobRequest, JobState, Log, LogQuery, WaitQuery};

/// The server answers when the job ends, and otherwise this often, for its progress and its log.
const POLL: WaitQuery = WaitQuery { wait: Some(0.25) };
/// How long finding, cancelling and deleting a job may each take. An interrupted command has 3 s for all.
const LEAVING: Duration = Duration::from_millis(900);
/// The same for deleting, where nobody is waiting for the command to stop.
const TIDYING: Duration = Duration::from_secs(15);

/// Once a job has been submitted, a failure no longer means that the command was wrong and nothing ran.
pub fn too_late(error: Error) -> Error {
    if error.kind() == ErrorKind::Usage { Error::new(ErrorKind::Storage, error) } else { error }
}

/// Dropping it cancels the job, and deletes it with its result.
pub struct Submitted<'a> {
    client: &'a Client,
    job: Job,
    /// The start of the job whose log is being shown, and how many of its lines have been.
    shown: (Option<String>, u64),
}

impl<'a> Submitted<'a> {
    /// Submits a job. The inner error says that the server no longer has something that the job names.
    pub fn new(client: &'a Client, request: &JobRequest) -> Result<Result<Self>> {
        let key = hex::encode(rand::random::<[u8; 16]>());
        let submit = |asker: &Client| {
            asker.retry(|| {
                let submit = asker.request(Method::POST, &["jobs"]).query(&POLL).header(IDEMPOTENCY_KEY, &key);
                match asker.wait(asker.json(submit.json(request).timeout(SILENCE))) {
                    Err(Fault::Missing(error)) => Ok(Err(error)),
                    outcome => outcome.map(|job| Ok(Self { client, job, shown: (None, 0) })),
                }
            })
        };
        client.monitor.check()?;
        submit(client).inspect_err(|_| {
            // Only an answer says which job to cancel, and the key gets the same one again.
            if client.monitor.check().is_err() && submit(&client.for_at_most(LEAVING)).is_err() {
                client.monitor.warn(format!("the job may be running on {}", client.server));
            }
        })
    }

    /// Shows the job's progress and log until it ends, and gives the id of its result.
    pub fn follow(&mut self) -> Result<String> {
        let client = self.client;
        self.show(client).map_err(too_late)?;
        while !self.job.state.has_ended() {
            self.job =
                client.call(|| client.request(Method::GET, &["jobs", &self.job.id]).query(&POLL)).map_err(too_late)?;
            self.show(client).map_err(too_late)?;
        }
        match (self.job.state, self.job.output.clone(), self.job.error.clone()) {
            (JobState::Succeeded, Some(result), _) => Ok(result),
            (JobState::Succeeded, None, _) => {
                Err(Error::new(ErrorKind::Storage, "the result was deleted before it could be fetched")
                    .at(&client.server))
            }
            (_, _, Some(failure)) => Err(client.error(failure)),
            (_, _, None) => Err(client.nonsense("the job failed for no reason")),
        }
    }

    /// Passes on to the run's monitor what is new about the job. `asker` fetches the log.
    fn show(&mut self, asker: &Client) -> Result<()> {
        let (Client { monitor, server, .. }, job) = (self.client, &self.job);
        if let Some(report) = job.report.clone() {
            monitor.adopt(serde_json::from_value(report).map_err(|error| asker.nonsense(error))?);
        }
        monitor.set_progress(match job.progress.clone() {
            Some(progress) => progress,
            None if job.state == JobState::Queued => Progress { phase: "queued".into(), ..Progress::default() },
            None => Progress { phase: "running".into(), ..Progress::default() },
        });
        if job.started.is_some() && job.started != self.shown.0 {
            if self.shown.0.is_some() {
                monitor.warn("the job was interrupted on the server, and has started again".into());
            }
            self.shown = (job.started.clone(), 0);
        }
        while self.shown.1 < job.log_lines {
            let from = LogQuery { from: Some(self.shown.1) };
            let log: Log = asker.call(|| asker.request(Method::GET, &["jobs", &job.id, "log"]).query(&from))?;
            if log.lines.is_empty() {
                break;
            }
            self.shown.1 += log.lines.len() as u64;
            for line in log.lines {
                match line.plugin {
                    Some(plugin) => {
                        monitor.tell(Message::Log { plugin: &server.line(&plugin), line: &server.line(&line.text) })
                    }
                    None => monitor.warn(server.lines(&line.text)),
                }
            }
        }
        Ok(())
    }

    /// Stops the job, and fetches the end of its log and its report.
    fn cancel(&mut self) -> Result<()> {
        let (client, wait) = (self.client.for_at_most(LEAVING), WaitQuery { wait: Some(0.6) });
        self.job = client.call(|| client.request(Method::POST, &["jobs", &self.job.id, "cancel"]).query(&wait))?;
        self.show(&client)
    }
}

impl Drop for Submitted<'_> {
    fn drop(&mut self) {
        if !self.job.state.has_ended() {
            _ = self.cancel();
        }
        let Client { monitor, server, .. } = self.client;
        let client = self.client.for_at_most(if monitor.check().is_ok() && self.job.state.has_ended() {
            TIDYING
        } else {
            LEAVING
        });
        let delete = || match client.wait(client.send(client.request(Method::DELETE, &["jobs", &self.job.id]))) {
            // It is gone already, perhaps by a try whose answer was lost.
            Err(Fault::Missing(_)) => Ok(()),
            outcome => outcome.map(drop),
        };
        if client.retry(delete).is_err() {
            monitor.warn(format!("the job {} stays on {server} until it expires", server.line(&self.job.id)));
        }
    }
}
