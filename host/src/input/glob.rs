//! Patterns for paths.

use std::ffi::OsStr;
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};

pub fn is_pattern(name: &OsStr) -> bool {
    name.as_encoded_bytes().iter().any(|byte| b"*?[{".contains(byte))
}

pub struct Glob {
    whole: GlobMatcher,
    /// For each slash before any `**`, what comes before it, if that is a pattern in itself.
    directories: Vec<Option<GlobMatcher>>,
    has_any_depth: bool,
    /// What the first name of every match starts with.
    pub start: String,
}

fn compile(text: &str) -> Result<GlobMatcher, globset::Error> {
    Ok(GlobBuilder::new(text).literal_separator(true).empty_alternates(true).build()?.compile_matcher())
}

impl Glob {
    pub fn new(pattern: &Path) -> Result<Self, String> {
        let text = pattern.to_str().ok_or("a glob must be UTF-8")?;
        let whole = compile(text).map_err(|error| format!("no such file, and as a glob: {}", error.kind()))?;
        let bounded = text.split("**").next().unwrap_or(text);
        // After a slash inside braces or brackets, slashes no longer count the depth.
        let mut is_plain = true;
        let directories = bounded.match_indices('/').map(|(at, _)| {
            let directory = compile(&text[..at]).ok().filter(|_| is_plain);
            is_plain = directory.is_some();
            directory
        });
        let start = text.split(['*', '?', '[', '{', '\\', '/']).next().unwrap_or_default().into();
        Ok(Self { whole, directories: directories.collect(), has_any_depth: bounded.len() < text.len(), start })
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.whole.is_match(path)
    }

    /// Whether something under this directory could match.
    pub fn reaches_into(&self, directory: &Path) -> bool {
        match self.directories.get(directory.iter().count() - 1) {
            Some(Some(matcher)) => matcher.is_match(directory),
            Some(None) => true,
            None => self.has_any_depth,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_directories_that_can_hold_a_match_are_entered() {
        for (pattern, entered, passed) in [
            ("20*/x/*.csv", &["2016", "2016/x"][..], &["1999", "2016/y", "2016/x/z"][..]),
            ("a*/**/b", &["a", "a/x/y"], &["b"]),
            ("{a,b/c}/d/*", &["a", "a/d", "b", "b/c", "b/c/d"], &["b/c/d/e"]),
            ("*", &[], &["a"]),
        ] {
            let glob = Glob::new(pattern.as_ref()).unwrap();
            assert!(entered.iter().all(|directory| glob.reaches_into(directory.as_ref())), "{pattern}");
            assert!(!passed.iter().any(|directory| glob.reaches_into(directory.as_ref())), "{pattern}");
        }
    }
}
