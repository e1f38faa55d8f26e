//! Each client's visits, by a secondary sort: the host orders a client's requests by time, so the
//! reducer holds one visit however long the log is.

use jiff::Timestamp;
use mrhost_sdk::prelude::*;

struct Visits {
    pause_seconds: i64,
}

impl Job for Visits {
    /// A client, and the Unix time of one of its requests.
    type Key = (String, i64);
    type Value = ();
    type Combine = ();
    const HELP: &str = "Each client's visits, from an access log in the common or the combined format.";
    const PARAMS: &[Param] = &[Param::integer("pause", "The most seconds between a visit's requests").default("1800")];

    fn new(plan: &mut Plan<Self>) -> Result<Self> {
        plan.group_by(1).columns(["client", "start", "seconds", "requests"]).stateless();
        let pause_seconds = plan.param("pause")?;
        if pause_seconds < 0 {
            bail!("pause cannot be negative");
        }
        Ok(Self { pause_seconds })
    }

    fn map(&mut self, line: Line, out: &mut Emit<Self>) -> Result<()> {
        let Some(client) = line.words().next() else { return Ok(()) };
        let time = line.field(*b"[]", 1).ok_or("expected a time such as [10/Oct/2026:13:55:36 -0700]")?;
        out.emit((client, Timestamp::strptime("%d/%b/%Y:%T %z", time.as_str())?.as_second()), ())
    }
}

impl Reducer for Visits {
    fn reduce(&mut self, (client, first): Key<Self>, mut values: Values<Self>, out: &mut Rows) -> Result<()> {
        let mut write = |start: i64, end: i64, requests: i64| {
            out.write((client, Timestamp::from_second(start)?.to_string(), end - start, requests))
        };
        let (mut start, mut end, mut requests) = (first, first, 0);
        while let Some(((_, time), ())) = values.next_pair() {
            if time - end > self.pause_seconds {
                write(start, end, requests)?;
                (start, requests) = (time, 0);
            }
            end = time;
            requests += 1;
        }
        write(start, end, requests)
    }
}

export!(Visits);

#[test]
fn a_longer_pause_starts_a_visit() -> Result<()> {
    let log = ["10:02:01 +0000", "12:01:00 +0200", "10:00:00 +0000"].map(|time| format!("a - - [01/May/2026:{time}]"));
    let outcome = mrhost_sdk::testing::Test::<Visits>::new().param("pause", "60").lines(log)?;
    assert_eq!(outcome.rows, ["a\t2026-05-01T10:00:00Z\t60\t2", "a\t2026-05-01T10:02:01Z\t0\t1"]);
    Ok(())
}
