//! Noticing a spreadsheet's row of totals. It cannot be told from data, so it is only pointed out.

use super::Layout;

const LABELS: [&str; 7] = ["total", "totals", "grand total", "sum", "合计", "总计", "合計"];

/// The label that the last row of `text` starts with, if it is that of totals and the job will not see it.
pub fn label_of_totals<'a>(text: &'a [u8], layout: &Layout) -> Option<&'a str> {
    let rows = &text[..text.iter().rposition(|&byte| !layout.is_filler(byte))?];
    let row = &text[memchr::memrchr2(b'\n', b'\r', rows).map_or(0, |end| end + 1)..=rows.len()];
    let (at, field) = row.split(|&byte| byte == layout.separator).enumerate().find(|(_, field)| !field.is_empty())?;
    let label = str::from_utf8(field).ok()?.trim_matches([' ', '"', ':']);
    let is_unseen = !layout.exact && layout.wanted.iter().all(|wanted| wanted.field != at);
    (is_unseen && LABELS.iter().any(|known| known.eq_ignore_ascii_case(label))).then_some(label)
}
