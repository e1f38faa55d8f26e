//! A job's own combiner, as the shuffle sees it.

use mrhost_wire::{Block, BlockRef, Groups};

use crate::guest::{Configured, Instance, Port, expect_fields, stall};
use crate::plan::Field;
use crate::shuffle::Combiner;
use crate::{Error, Limit, Result, Size};

/// One thread's instance of the combiner, made when it is first needed. The mapper's own instance
/// cannot serve, since it is in the middle of a call.
pub struct GuestCombiner<'a> {
    plugin: Option<&'a Configured>,
    value: &'a [Field],
    instance: Option<Instance>,
    /// The bytes of the strings that it has been given for the block that it is filling.
    given_bytes: usize,
}

impl<'a> GuestCombiner<'a> {
    pub fn new(plugin: Option<&'a Configured>, value: &'a [Field]) -> Self {
        Self { plugin, value, instance: None, given_bytes: 0 }
    }
}

struct CombinePort<'a> {
    value: &'a [Field],
    out: &'a mut Block,
    /// How many keys still lack their value.
    owed: usize,
    given_bytes: usize,
    /// How far `out` may outgrow those. The host holds it all, whatever its budget.
    max_growth: u64,
}

fn not_one_each() -> Error {
    Error::protocol("a combiner must emit exactly one value for each key")
}

impl Port for CombinePort<'_> {
    fn emit(&mut self, values: &BlockRef<'_>) -> Result<()> {
        expect_fields(values, self.value)?;
        self.owed = self.owed.checked_sub(values.rows).ok_or_else(not_one_each)?;
        self.out.extend(values);
        if self.out.string_bytes().saturating_sub(self.given_bytes) as u64 > self.max_growth {
            return Err(Limit::Call.hit(Size(self.max_growth)).at("its combiner's values outgrew those it was given"));
        }
        Ok(())
    }
}

impl Combiner for GuestCombiner<'_> {
    fn combine(&mut self, groups: &Groups, out: &mut Block) -> Result<()> {
        let plugin = self.plugin.expect("the shuffle calls a combiner only if the job has one");
        let mut instance = stall::apart(|| plugin.reuse_or_instantiate(self.instance.take()))?;
        self.given_bytes = groups.values.string_bytes() + if out.rows == 0 { 0 } else { self.given_bytes };
        let (given_bytes, max_growth) = (self.given_bytes, instance.limits().call);
        let mut port = CombinePort { value: self.value, out, owed: groups.keys.rows, given_bytes, max_growth };
        stall::apart(|| instance.combine(groups, &mut port))?;
        if port.owed > 0 {
            return Err(instance.blame(not_one_each()));
        }
        self.instance = Some(instance);
        Ok(())
    }
}
