//! A bundled job's output is the same for any thread count, split size and budget, with or without its combiner.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::Dir;

/// Each job's name, its inputs and its parameters.
pub const COMMANDS: &[&str] = &[
    "avg numbers",
    "avg-by-key scores",
    "avg-by-key scores -p whole=true",
    "cn-wordcount chinese",
    "count words numbers",
    "distinct words",
    r"grep words -p 'pattern=w(\d\d)' -p group=1",
    "inverted-index words scores",
    "join left right -p on=id -p how=full",
    "max numbers",
    "max-value scores",
    "min numbers",
    "pv-uv log",
    "pv-uv log -p by=path",
    "sort words",
    "sort numbers -p numeric=true -p reverse=true",
    "stats weather -p key=NOTE,DATE -p value=TMP,WIND -p ops=count,min,max,sum,mean,stddev",
    "sum numbers",
    "top scores -p n=500",
    "unwrap-lines chinese words",
    "weather weather",
    "weather weather -p by=month",
    "wordcount words",
    "wordcount words -p split=letters --then top -p n=50",
];

const SETTINGS: &[&str] = &[
    "--threads 4 --split-size 777",
    "--threads 3 --split-size 5K --memory 16K",
    "--threads 2 --memory 64K --no-combiner",
    "--threads 1 --split-size 20K --no-combiner",
];

fn number(rng: &mut StdRng) -> String {
    match rng.random_range(0..20) {
        0 => "N/A".into(),
        1 => format!("{:e}", rng.random::<f64>() - 0.5),
        2 => rng.random::<i64>().to_string(),
        3..9 => rng.random_range(-50..50).to_string(),
        _ => format!("{:.2}", rng.random_range(-99.0..99.0)),
    }
}

/// A few words are common and most are rare.
fn word(rng: &mut StdRng) -> String {
    let id = rng.random::<u16>() >> rng.random_range(0..16);
    format!("w{id}{}", ["", "é", "-and-more-than-sixteen-bytes", "x"][usize::from(id % 4)])
}

pub fn inputs() -> Dir {
    let (dir, rng) = (Dir::with([]), &mut StdRng::seed_from_u64(1));
    let mut file = |name: &str, header: &str, lines: usize, line: &dyn Fn(&mut StdRng) -> String| {
        let lines = (0..lines).map(|_| line(rng) + ["\n", "\n", "\r\n"].choose(rng).unwrap());
        dir.write(name, header.to_owned() + &lines.collect::<String>());
    };
    let note =
        |rng: &mut StdRng| *["dry", "\"rain, snow\"", "\"two\nlines\"", "\"a \"\"b\"\"\"", ""].choose(rng).unwrap();
    file("numbers", "", 5000, &number);
    file("scores", "", 4000, &|rng| format!("{}\t{}", word(rng), number(rng)));
    file("words", "", 3000, &|rng| (0..rng.random_range(0..6)).map(|_| word(rng) + " ").collect());
    file("chinese", "", 1000, &|rng| {
        (0..6).map(|_| *["我们", "学习", "数据", "处理", "。", "北京大学", "的"].choose(rng).unwrap()).collect()
    });
    file("weather", "DATE,NOTE,TMP,WIND\n", 4000, &|rng| {
        let (month, day) = (rng.random_range(1..13), rng.random_range(1..29));
        format!("2016-{month:02}-{day:02},{},{},{}", note(rng), number(rng), number(rng))
    });
    file("left", "id,note\n", 1500, &|rng| format!("{},{}", word(rng), note(rng)));
    file("right", "n,id\n", 300, &|rng| format!("{},{}", number(rng), word(rng)));
    file("log", "", 3000, &|rng| {
        let (client, day) = (rng.random::<u8>(), rng.random_range(10..20));
        format!("10.0.0.{client} - - [{day}/May/2015:10:05:03 +0000] \"GET /{}?q HTTP/1.1\" 200 5", word(rng))
    });
    dir
}

#[test]
fn every_bundled_job_is_covered() {
    for (job, _) in mrhost::BUNDLED {
        assert!(COMMANDS.iter().any(|command| command.starts_with(&format!("{job} "))), "{job}");
    }
}

#[test]
fn no_setting_changes_an_output() {
    let (dir, mut spilled) = (inputs(), 0);
    for (number, command) in COMMANDS.iter().enumerate() {
        let command = format!("{command} --reducers {}", [1, 3][number % 2]);
        let expected = dir.run(&format!("{command} --threads 1"));
        assert!(!expected.rows().is_empty(), "{command}");
        for settings in SETTINGS {
            let (outcome, report) = dir.report(&format!("{command} {settings}"));
            assert!(outcome.rows() == expected.rows(), "{command} {settings}");
            spilled += usize::from(report["stages"][0]["counters"]["Spilled Records"] != 0);
        }
    }
    assert!(spilled >= COMMANDS.len(), "only {spilled} runs spilled");
}

#[test]
fn tasks_of_one_byte_and_pipes_change_nothing() {
    let dir = inputs();
    for (job, file) in [("sum", "numbers"), ("wordcount", "words"), ("weather", "weather"), ("sort", "scores")] {
        let expected = dir.run(&format!("{job} {file}"));
        assert!(dir.run(&format!("{job} {file} --split-size 1")).rows() == expected.rows(), "{job}");
        for settings in ["", "--split-size 1", "--split-size 3K --threads 4 --memory 16K"] {
            let piped = dir.pipe(dir.read(file).as_bytes(), &format!("{job} {settings}"));
            assert!(piped.rows() == expected.rows(), "{job} {settings}");
        }
    }
}
