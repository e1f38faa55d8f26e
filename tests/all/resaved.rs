//! Each job's sample, saved as other people and programs save it, gives the same result or a
//! message that names the cause.

use crate::support::{Dir, gzip};

/// Each job's command, in which `in` stands for its sample, and that sample.
const SAMPLES: &[(&str, &str)] = &[
    ("avg in", "numbers.txt"),
    ("avg-by-key in", "scores.txt"),
    ("cn-wordcount in", "chinese.txt"),
    ("count in", "fruit.txt"),
    ("distinct in", "fruit.txt"),
    (r#"grep in -p 'pattern="[^"]*"$'"#, "access.log"),
    ("inverted-index in", "notes/map.txt"),
    ("join data/sales.csv in -p on=customer", "customers.csv"),
    ("max in", "numbers.txt"),
    ("max-value in", "readings.txt"),
    ("min in", "numbers.txt"),
    ("pv-uv in", "access.log"),
    ("sort in", "fruit.txt"),
    ("stats in -p key=item -p value=units,price", "sales.csv"),
    ("sum in", "numbers.txt"),
    ("top in", "scores.txt"),
    ("unwrap-lines in", "chinese.txt"),
    ("weather in", "weather.csv"),
    ("wordcount in", "notes/map.txt"),
];

struct Sample {
    dir: Dir,
    command: &'static str,
    text: String,
    clean: String,
}

impl Sample {
    fn of(job: &str) -> Self {
        let (command, file) = SAMPLES.iter().find(|(command, _)| command.starts_with(&format!("{job} "))).expect(job);
        let dir = Dir::with_samples();
        let text = dir.read(&format!("data/{file}"));
        dir.write("in", &text);
        let clean = dir.run(command).rows().to_owned();
        assert_ne!(clean, "");
        Self { dir, command, text, clean }
    }

    #[track_caller]
    fn is_the_same(&self, saved: impl AsRef<[u8]>) {
        self.dir.write("in", &saved);
        assert_eq!(
            self.dir.run(self.command).rows(),
            self.clean,
            "{}: {}",
            self.command,
            saved.as_ref().escape_ascii()
        );
    }

    #[track_caller]
    fn is_refused<const N: usize>(&self, saved: impl AsRef<[u8]>, phrases: [&str; N]) {
        self.dir.write("in", saved);
        self.dir.run(self.command).ends(1, phrases);
    }

    /// The sample as CSV, with `field` applied to each field and its row's number.
    fn table(&self, separator: &str, field: impl Fn(usize, &str) -> String) -> String {
        let row = |(number, line): (usize, &str)| {
            let mut quoted = false;
            let fields = line.split(|c| {
                quoted ^= c == '"';
                c == ',' && !quoted
            });
            fields.map(|text| field(number, text)).collect::<Vec<_>>().join(separator) + "\n"
        };
        self.text.lines().enumerate().map(row).collect()
    }
}

fn utf_16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn line_ends_byte_order_marks_and_compression_change_nothing() {
    for (job, _) in mrhost::BUNDLED {
        let sample = Sample::of(job);
        let windows = format!("\u{FEFF}{}", sample.text.replace('\n', "\r\n"));
        sample.is_the_same(sample.text.trim_end());
        sample.is_the_same(sample.text.replace('\n', "\r"));
        sample.is_the_same(&windows);
        sample.is_the_same(utf_16(&windows, u16::to_le_bytes));
        sample.is_the_same(gzip(utf_16(&windows, u16::to_be_bytes)));
    }
}

#[test]
fn blank_lines_matter_only_to_the_jobs_that_keep_lines() {
    for (job, _) in mrhost::BUNDLED.iter().filter(|(job, _)| !["count", "distinct", "sort"].contains(job)) {
        let sample = Sample::of(job);
        sample.is_the_same(format!("\n{} \n\n", sample.text.replace('\n', "\n\n")));
    }
}

#[test]
fn a_table_may_be_laid_out_in_any_common_way() {
    for sample in ["weather", "stats", "join"].map(Sample::of) {
        let (text, same) = (&sample.text, |_, field: &str| field.to_owned());
        let (header, rows) = text.split_once('\n').unwrap();
        let empty_row = ",".repeat(header.matches(',').count());
        sample.is_the_same(sample.table("\t", same));
        sample.is_the_same(format!("sep=;\n{}", sample.table(";", |_, field| field.replace('.', ","))));
        sample.is_the_same(sample.table(",", |_, field| format!("\"{}\"", field.trim_matches('"'))));
        sample.is_the_same(sample.table(";", |_, field| format!("{:>14} ", field.trim_matches('"'))));
        sample.is_the_same(format!("{}\n{rows}", header.to_lowercase()));
        sample.is_the_same(format!("{}\n{rows}", header.to_uppercase()));
        sample
            .is_the_same(format!("Export of \"May\", page 1\nBy a form{empty_row}\n{empty_row}\n{text}{empty_row}\n"));
        sample.is_the_same(format!("\u{FEFF}{header}\n\u{FEFF}{text}"));
        // Files from different programs, joined into one.
        let quoted = format!("\"{}\"", header.replace(',', "\",\""));
        for (first, again) in [(header, &*quoted), (&quoted, header), (header, &header.to_uppercase())] {
            sample.is_the_same(format!("{first}\n{again}\n{rows}"));
        }
        sample.is_refused(format!("{text}{}", sample.table(", ", same)), ["the header comes again with padding"]);
        sample.is_refused(sample.table("|", same), ["no header has the columns", "--delimiter"]);
        sample.is_refused(rows, ["no header has the columns", "the first row is"]);
        sample.is_refused(format!("{text}Total\n"), ["Total", "1 field"]);
    }
}

#[test]
fn a_date_may_be_spelled_in_any_way_that_means_one_day() {
    let sample = Sample::of("weather");
    let spelled = |spell: &dyn Fn(usize, usize) -> String| {
        sample.table(",", |_, field| match field.strip_prefix("2016-").and_then(|rest| rest.split_once('-')) {
            Some((month, day)) => spell(month.parse().unwrap(), day.parse().unwrap()),
            None => field.into(),
        })
    };
    let name = |month: usize| ["January", "February"][month - 1];
    sample.is_the_same(spelled(&|month, day| format!("2016{month:02}{day:02}")));
    sample.is_the_same(spelled(&|month, day| format!("2016/{month}/{day} 0:00")));
    sample.is_the_same(spelled(&|month, day| format!("2016-{month:02}-{day:02}T23:00:00-08:00")));
    sample.is_the_same(spelled(&|month, day| format!("2016年{month}月{day}日")));
    sample.is_the_same(spelled(&|month, day| format!("{day}-{}-2016", &name(month)[..3])));
    sample.is_the_same(spelled(&|month, day| format!("\"{} {day}, 2016\"", name(month))));
    sample.is_refused(spelled(&|month, day| format!("{day}/{month}/2016")), ["in:2", "write the year first"]);
    sample.is_refused(spelled(&|month, day| (42338 + 31 * month + day).to_string()), ["in:2", "is not a date"]);
}

#[test]
fn a_name_and_a_number_may_have_any_separator() {
    let sample = Sample::of("avg-by-key");
    for separator in [" ", "   ", ",", ", ", ";", " \t "] {
        sample.is_the_same(sample.text.replace('\t', separator));
    }
    for separator in ["\"\t\"", "\",\""] {
        let quoted = sample.text.lines().map(|line| format!("\"{}\"\n", line.replace('\t', separator)));
        sample.is_the_same(quoted.collect::<String>());
    }
    sample.is_refused(sample.text.replace('\t', ";").replace('.', ","), ["in:4", "decimal point"]);
}

#[test]
fn a_heading_above_plain_lines_is_refused_with_the_flag_that_skips_it() {
    for sample in ["sum", "avg-by-key", "top", "pv-uv"].map(Sample::of) {
        sample.is_refused(format!("name\tscore\n{}", sample.text), ["in:1", "--header-line 1"]);
        assert_eq!(sample.dir.run(&format!("{} --header-line 1", sample.command)).rows(), sample.clean);
    }
}

#[test]
fn an_encoding_without_a_mark_must_be_named() {
    for (job, encoding) in [("unwrap-lines", "gbk"), ("stats", "latin1")] {
        let sample = Sample::of(job);
        let encoded = mrhost::Encoding::for_label(encoding.as_bytes()).unwrap().encode(&sample.text).0;
        sample.is_refused(encoded, ["in:", "--encoding"]);
        assert_eq!(sample.dir.run(&format!("{} --encoding {encoding}", sample.command)).rows(), sample.clean);
    }
    for (encoding, bytes) in [("utf-16le", u16::to_le_bytes as fn(_) -> _), ("utf-16be", u16::to_be_bytes)] {
        let sample = Sample::of("wordcount");
        sample.is_refused(utf_16(&sample.text, bytes), [&format!("--encoding {encoding}")]);
        assert_eq!(sample.dir.run(&format!("wordcount in --encoding {encoding}")).rows(), sample.clean);
        let units = "\u{FEFF}".chars().chain(sample.text.chars()).flat_map(|c| u32::from(c).to_le_bytes());
        sample.is_refused(units.collect::<Vec<_>>(), ["UTF-32"]);
    }
}
