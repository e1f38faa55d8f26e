//! `mrhost check`.

use crate::support::{Dir, Outcome, guest};

fn check(dir: &Dir, arguments: &str) -> Outcome {
    dir.command(&format!("check {arguments}")).output().unwrap().into()
}

fn scores(lines: u64, decimals: &str) -> String {
    (0..lines).map(|line| format!("name{} {}{decimals}\n", line * line % 7, line * 7919 % 101)).collect()
}

/// Checks a flawed job, and asserts its cause and that its example is a few lines of the input.
fn example(input: &str, flaw: &str, status: i32, cause: &str) -> String {
    let outcome = check(&Dir::with([("in", input)]), &format!("{} in -p flaw={flaw}", guest("flawed")));
    let text = String::from_utf8(outcome.stdout).unwrap();
    assert_eq!(outcome.status, Some(status), "{flaw}: {text}{}", outcome.stderr);
    assert!(text.contains(&format!("likely cause: {cause}")), "{flaw}: {text}");
    let records: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("  in:")?.split_once(": ")).collect();
    assert!((1..=6).contains(&records.len()), "{flaw}: {text}");
    for (line, record) in records {
        assert_eq!(input.lines().nth(line.parse::<usize>().unwrap() - 1), Some(record));
    }
    text
}

#[test]
fn each_flaw_is_caught_with_its_cause_and_a_small_example() {
    for (flaw, cause) in [
        ("mean-of-means", "the combiner is not associative"),
        ("sums-as-keys", "the mapper builds keys from what its task has seen"),
        ("sums-as-rows", "a combined value does not stand for"),
        ("skips-first-line", "the mapper depends on where its task starts or ends"),
        ("not-reusable", "the mapper depends on where its task starts or ends"),
        ("keeps-first", "the combiner depends on the order"),
    ] {
        example(&scores(5000, ""), flaw, 1, cause);
    }
}

#[test]
fn both_results_are_shown() {
    let text = example("b 5\na 1\nb 5\na 2\na 6\n", "mean-of-means", 1, "");
    let expected = "the input:\n  in:2: a 1\n  in:4: a 2\n  in:5: a 6\nthe result with no combiner:\n  a\t3.0\n\
                    the result with all but the last of each key's values combined:\n  a\t3.75\n";
    assert!(text.starts_with(expected), "{text}");
    assert!(example("a 1\nmore 2\n", "needs-neighbour", 1, "").contains("it fails: in:2: it continues no line"));
}

#[test]
fn a_flaw_that_only_late_records_show_is_caught() {
    let unique: String = (0..20_000).map(|line| format!("name{line} 1\n")).collect();
    example(&format!("{unique}name9000 2\nname9000 6\n"), "mean-of-means", 1, "the combiner is not associative");
}

#[test]
fn rounding_is_told_from_a_real_difference() {
    assert!(example(&scores(5000, ".1"), "float-sum", 0, "floats are added").starts_with("ok, but for the rounding"));
    example(&scores(5000, ".1"), "mean-of-means", 1, "the combiner is not associative");
    let exact = check(&Dir::with([("in", &scores(5000, ".5"))]), &format!("{} in", guest("flawed")));
    assert_eq!(exact.rows(), "ok: 5000 records, run in 9 ways, gave one result\n");
}

#[test]
fn every_bundled_job_passes() {
    let lines =
        |line: &dyn Fn(usize) -> String| (0..400).map(|number| line(number * 7919 % 1009) + "\n").collect::<String>();
    let csv = lines(&|n| format!("2016010{},{}.{},\"two\nlines {}\"", n % 9 + 1, n % 40, n % 10, n % 5));
    let request =
        |n| format!("10.0.0.{} - - [1{}/May/2015:10:05:03 +0000] \"GET /p{} HTTP/1.1\" 200 5", n % 9, n % 3, n % 7);
    let dir = Dir::with([
        ("numbers", &lines(&|n| format!("{}.{}", n as i64 - 500, n % 10))),
        ("pairs", &lines(&|n| format!("w{}\t{n}", n % 17))),
        ("chinese", &lines(&|n| ["滚滚长江东逝水", "浪花淘尽英雄。", ""][n % 3].into())),
        ("log", &lines(&request)),
        ("left.csv", &format!("A title\nDATE,TMP,note\n{csv}")),
        ("right.csv", "DATE,name\n20160101,first\n20170101,other\n"),
    ]);
    for (job, _) in mrhost::BUNDLED {
        let arguments = match *job {
            "max" | "min" | "sum" | "avg" => "numbers",
            "cn-wordcount" | "unwrap-lines" => "chinese",
            "pv-uv" => "log",
            "grep" => "pairs -p pattern=w1.",
            "weather" => "left.csv",
            "stats" => "left.csv -p key=note -p value=TMP -p ops=sum,mean,stddev",
            "join" => "left.csv right.csv -p on=DATE -p how=full",
            _ => "pairs pairs",
        };
        assert!(check(&dir, &format!("{job} {arguments}")).rows().starts_with("ok: "), "{job}");
    }
    let phases = format!(
        "{} pairs --combiner {} --reducer {}",
        guest("only-mapper"),
        guest("only-combiner"),
        guest("only-reducer")
    );
    assert!(check(&dir, &phases).rows().starts_with("ok: 400 records, run in 9 ways"));
}

#[test]
fn input_is_read_as_a_run_reads_it() {
    let dir = Dir::with([("empty", ""), ("bad", "1\nx\n")]);
    dir.write("latin1", b"caf\xe9 1\r\ncaf\xe9 2\rcaf\xe9 6");
    let outcome = check(&dir, &format!("{} latin1 --encoding latin1 -p flaw=mean-of-means", guest("flawed")));
    assert!(String::from_utf8(outcome.stdout).unwrap().contains("latin1:2: café 2\n  latin1:3: café 6\n"));
    check(&dir, "sum bad").ends(1, ["bad:2: ", "--skip-bad"]);
    assert!(check(&dir, "sum bad --skip-bad 1").rows().starts_with("ok: 2 records"));
    check(&dir, "sum empty").ends(2, ["nothing to check"]);
    dir.write("large", "1\n".repeat((16 << 20) + 1));
    check(&dir, "sum large").ends(2, ["at most 32M", "head -n"]);
}
