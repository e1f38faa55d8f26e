//! The vectorised helpers of `Text` against those of `str`.

use mrhost_sdk::{Bytes, Text};

/// Every piece of a line that holds each kind of byte, so that each lies among others in a block.
#[test]
fn each_helper_equals_strs_own() {
    let line =
        "a,é;;-12.5 \t7\x0b,Zz@[`{ 0123456789abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ, 中\r;1e3 ";
    let edges = || (0..=line.len()).filter(|&at| line.is_char_boundary(at));
    for range in edges().flat_map(|end| edges().take_while(move |&start| start <= end).map(move |start| start..end)) {
        let (plain, text) = (&line[range.clone()], Text::try_from(Bytes::within(line.as_bytes(), range)).unwrap());
        let runs = |gap: fn(char) -> bool| plain.split(gap).filter(|run| !run.is_empty());
        let halves = |(before, after): (Text<'static>, Text<'static>)| (before.as_str(), after.as_str());
        assert!(text.words().eq(runs(char::is_whitespace)), "{plain:?}");
        assert!(text.letters().eq(runs(|c| !c.is_ascii_alphabetic())), "{plain:?}");
        assert!(text.fields(*b",;").eq(plain.split([',', ';'])), "{plain:?}");
        assert_eq!(text.cut(b',').map(halves), plain.split_once(','));
        assert_eq!(text.cut_last(*b" ;").map(halves), plain.rsplit_once([' ', ';']));
        assert_eq!(text.trimmed(), plain.trim_ascii());
        assert_eq!(text.number().ok().flatten(), plain.parse().ok());
    }
}
