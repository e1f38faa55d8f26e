//! What can be refused about a run before it is sent elsewhere.

use crate::{Output, Result, Run};

impl Run {
    /// Refuses wrong settings and arguments, as running would, without calling a plugin or reading input.
    pub fn check(&self, output: &Output<'_>) -> Result<()> {
        self.settings.check()?;
        self.reading.check()?;
        self.form.check(output)?;
        self.jobs.iter().try_for_each(|job| job.check_arguments())
    }
}
