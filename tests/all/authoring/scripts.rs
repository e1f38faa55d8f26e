//! The Python and JavaScript SDKs, on the jobs that `tests/projects` has in both languages.

use super::{built, line_of};
use crate::support::{Dir, Outcome};

/// Calls `test` for each language, with what runs its component.
fn in_both(dir: &Dir, test: impl Fn(&str, &dyn Fn(&str) -> Outcome)) {
    for language in ["python", "js"] {
        test(language, &|arguments| dir.run(&format!("{} {arguments}", built(language).wasm)));
    }
}

#[test]
fn a_package_parameters_counters_and_printing() {
    let dir = Dir::with([("in", "a running cat\nthe cats ran\n"), ("stop", "\u{FEFF}the\r\n")]);
    in_both(&dir, |_, run| {
        let outcome = run("in -p stopwords=stop -p shortest=2 -p upper=true --report report.json");
        assert_eq!(outcome.rows(), "CAT\t2\nRAN\t1\nRUN\t1\n");
        outcome.ends(0, ["] mapping a running cat\n", "] mapping the cats ran\n"]);
        let report: serde_json::Value = serde_json::from_str(&dir.read("report.json")).unwrap();
        assert_eq!(report["stages"][0]["job_counters"]["left out"], 2);
        run("in -p shortest=few").ends(2, ["shortest=INTEGER"]);
        dir.write("latin1", b"caf\xe9");
        run("in -p stopwords=latin1").ends(2, ["-p stopwords: the file is not UTF-8"]);
    });
}

#[test]
fn csv_and_folds_give_what_the_bundled_job_gives() {
    let prices = ["0.1", "-12345678901234567890123456789.012345678", "N/A", "1e-30", "2.50", "1e25", "7", "0.00"];
    let rows = (0..9000).map(|row| format!("{},x,\"région {}\"\n", prices[row % 8], row % 13));
    let dir = Dir::with([("in", &format!("Price,note,region\n{}N/A,x,none\n", rows.collect::<String>()))]);
    let expected = dir.run("stats in -p key=region -p value=price -p ops=count,min,max,sum,mean,stddev");
    in_both(&dir, |_, run| assert_eq!(run("in -p mode=sales").rows(), expected.rows()));
}

#[test]
fn groups_larger_than_a_batch_are_combined_and_reduced() {
    let pairs = (0..30_000_i64).map(|row| (if row % 2 == 0 { 0 } else { row % 3001 }, (row - 9000) << 20));
    let mut totals = std::collections::BTreeMap::<_, (i64, i64)>::new();
    for (name, number) in pairs.clone() {
        let total = totals.entry(format!("k{name}")).or_default();
        *total = (total.0 + number, total.1 + 1);
    }
    let expected: String = totals.iter().map(|(name, (total, count))| format!("{name}\t{total}\t{count}\n")).collect();
    let dir = Dir::with([("in", &pairs.map(|(name, number)| format!("k{name} {number}\n")).collect::<String>())]);
    in_both(&dir, |_, run| {
        for flags in ["--split-size 100K", "--no-combiner"] {
            assert_eq!(run(&format!("in -p mode=totals {flags}")).rows(), expected);
            assert_eq!(run(&format!("in -p mode=longest {flags}")).rows(), "22019047424\n");
        }
    });
}

#[test]
fn every_type_of_field_comes_back_as_it_went() {
    let lines = [
        r#"["é😀", -9007199254740991, 0.1, "-1234567890123456789012345.6780", null]"#,
        r#"["z", 1, -2.5e-300, null, ""]"#,
        r#"["é😀", 4294967296, 1.5, "12e2", "\ufeff中\t"]"#,
    ];
    let expected = [
        r#"["z",1,-2.5E-300,null,"","z"]"#,
        r#"["end",1180591620717411303424]"#,
        "[\"é😀\",4294967296,1.5,\"1200\",\"\u{FEFF}中\\t\",\"é😀\"]",
        r#"["é😀",4294967296,0.1,"-1234567890123456789012345.678",null,"é😀"]"#,
        r#"["end",1180591620717411303424]"#,
    ];
    let dir = Dir::with([("in", &lines.join("\n")), ("in.csv", "region,price\nn,1.5\ns,\n")]);
    in_both(&dir, |_, run| {
        assert_eq!(run("in -p mode=echo --reducers 2 --format jsonl").rows(), expected.join("\n") + "\n");
        assert_eq!(run("in.csv -p mode=places").rows(), "in.csv\t13\t1.5\tn\nin.csv\t19\t\ts\n");
    });
}

#[test]
fn an_exception_shows_the_authors_line_and_the_record() {
    let dir =
        Dir::with([("throw", "a\nthrow\nb\n"), ("type", "a\ntype\n"), ("late", "late\n"), ("bad", "a\nbad\na\n")]);
    in_both(&dir, |language, run| {
        let file = if language == "js" { "modes.js" } else { "modes.py" };
        let place = |text| format!("{file}:{}", line_of(&format!("{language}/{file}"), text));
        let wrong = format!("at {}", place("it went wrong"));
        run("throw -p mode=failing").ends(1, ["throw:2: ", "Error: it went wrong", &wrong, "the record: throw"]);
        run("type -p mode=failing").ends(1, ["type:2: ", "a value must be int", "many", "the record: type"]);
        run("late -p mode=failing").ends(1, [&wrong, "the key: ", "late"]);
        let parse = place(if language == "js" { "\"bad\") JSON.parse" } else { "    json.loads(line)" });
        run("bad -p mode=failing").ends(1, [&format!("bad:2: {parse}: "), "the record: bad", "--skip-bad"]);
        assert_eq!(run("bad -p mode=failing --skip-bad 1").rows(), "a\t1\n");
    });
}

#[test]
fn each_task_draws_its_own_random_numbers_and_the_same_in_every_run() {
    let dir = Dir::with([("in", "random\nrandom\nrandom\n")]);
    in_both(&dir, |language, run| {
        let [one, two] = [1, 2].map(|threads| run(&format!("in -p mode=failing --split-size 1 --threads {threads}")));
        assert_eq!((one.rows().lines().count(), one.rows()), (4, two.rows()), "{language}");
    });
}

#[test]
fn python_modules_that_load_late() {
    let dir = Dir::with([("date", "date\n"), ("import", "import\n")]);
    let run = |input| dir.run(&format!("{} {input} -p mode=failing", built("python").wasm));
    assert_eq!(run("date").rows(), "date\t1\nyear\t2015\n");
    run("import").ends(1, ["tomllib", "at the top of job.py"]);
}
