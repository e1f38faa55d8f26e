//! Keeping an output as private as the one that it replaces.
//!
//! A file's *audience* is its group and its access control list: those whom its mode's middle bits concern.

use std::path::Path;

use super::SUCCESS;

/// The mode for a file that did or did not get the audience that `mode` was meant for. Without it,
/// anyone may do only what everyone could.
pub fn mode_for(mode: u32, has_audience: bool) -> u32 {
    let everyone = mode & mode >> 3 & 0o007;
    if has_audience { mode } else { mode & !0o077 | everyone << 3 | everyone }
}

/// Leaves out `_SUCCESS`, which hides nothing, unless it is all that there is to go by.
pub fn telling<T>(mut files: Vec<T>, path: impl Fn(&T) -> &Path) -> Vec<T> {
    if files.len() > 1 {
        files.retain(|file| !path(file).ends_with(SUCCESS));
    }
    files
}

/// What the files of an old output had in common.
pub struct OldFiles<A> {
    /// The rights that some file denied to its audience or to others.
    withheld: u32,
    /// None if they differed.
    pub audience: Option<A>,
}

impl<A: PartialEq> OldFiles<A> {
    /// Takes the mode and the audience of each, and gives None if there are none.
    pub fn of(files: Vec<(u32, A)>) -> Option<Self> {
        let withheld = files.iter().fold(0, |withheld, (mode, _)| withheld | !mode & 0o077);
        let mut audiences = files.into_iter().map(|(_, audience)| audience);
        let first = audiences.next()?;
        Some(Self { withheld, audience: audiences.all(|other| other == first).then_some(first) })
    }

    /// What is left of a new file's mode.
    pub fn narrow(&self, mode: u32, has_audience: bool) -> u32 {
        mode_for(mode & !self.withheld, has_audience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_audience_gets_only_what_everybody_had() {
        let same = OldFiles::of(vec![(0o644, "a"), (0o640, "a")]).unwrap();
        assert_eq!((same.audience, same.narrow(0o664, true), same.narrow(0o664, false)), (Some("a"), 0o640, 0o600));
        let mixed = OldFiles::of(vec![(0o664, "a"), (0o664, "b")]).unwrap();
        assert_eq!((mixed.audience, mixed.narrow(0o664, false)), (None, 0o644));
        assert_eq!(mode_for(0o604, false), 0o600);
    }
}
