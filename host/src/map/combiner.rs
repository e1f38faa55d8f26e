//! A job's own combiner, as the shuffle sees it.

use mrhost_wire::{Block, BlockRef, Groups};

use crate::guest::{Configured, Instance, Port, expect_fields};
use crate::plan::Field;
use crate::shuffle::Combiner;
use crate::{Error, Result};

/// One thread's instance of the combiner, made when it is first needed. The mapper's own instance
/// cannot serve, since it is in the middle of a call.
pub struct GuestCombiner<'a> {
    plugin: Option<&'a Configured>,
    value: &'a [Field],
    instance: Option<Instance>,
}

impl<'a> GuestCombiner<'a> {
    pub fn new(plugin: Option<&'a Configured>, value: &'a [Field]) -> Self {
        Self { plugin, value, instance: None }
    }
}

struct CombinePort<'a> {
    value: &'a [Field],
    out: &'a mut Block,
    /// How many keys still lack their value.
    owed: usize,
}

fn not_one_each() -> Error {
    Error::protocol("a combiner must emit exactly one value for each key")
}

impl Port for CombinePort<'_> {
    fn emit(&mut self, values: &BlockRef<'_>) -> Result<()> {
        expect_fields(values, self.value)?;
        self.owed = self.owed.checked_sub(values.rows).ok_or_else(not_one_each)?;
        self.out.extend(values);
        Ok(())
    }
}

impl Combiner for GuestCombiner<'_> {
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()> {
        let mut instance = match self.instance.take() {
            Some(instance) => instance,
            None => self.plugin.expect("the shuffle calls a combiner only if the job has one").instantiate()?.0,
        };
        let mut port = CombinePort { value: self.value, out, owed: groups.keys.rows };
        instance.combine(groups, &mut port)?;
        if port.owed > 0 {
            return Err(instance.blame(not_one_each()));
        }
        self.instance = Some(instance);
        Ok(())
    }
}
