//! The host's memory and descriptors stay bounded, whatever the input's size.

#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use foldhash::quality::FixedState;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use crate::support::{Dir, MRHOST, Outcome, cache_dir, guest};

const MAX_PEAK_BYTES: u64 = 160_000_000;

/// A directory with the file `in`, which `write` fills.
fn generated(write: impl FnOnce(&mut BufWriter<File>)) -> Dir {
    let dir = Dir::with([]);
    let mut file = BufWriter::with_capacity(1 << 20, File::create(dir.path("in")).unwrap());
    write(&mut file);
    file.flush().unwrap();
    dir
}

/// The most that a living process has had resident. The figure that `wait4` gives would include
/// the memory of the tests, which the process began as a copy of.
fn peak_bytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

/// Runs a job under `--memory 64M`, gives `take` each row, checks the peak, and returns the counters.
fn bounded(dir: &Dir, arguments: &str, mut take: impl FnMut(&[u8])) -> serde_json::Value {
    let command = format!("run {arguments} in --memory 64M --temp-dir . --report report.json");
    let mut child = dir.command(&command).spawn().unwrap();
    let (process, mut rows) = (child.id(), BufReader::with_capacity(1 << 20, child.stdout.take().unwrap()));
    let watcher = std::thread::spawn(move || {
        std::iter::from_fn(|| peak_bytes(process)).inspect(|_| std::thread::sleep(Duration::from_millis(2))).last()
    });
    let mut row = Vec::new();
    while rows.read_until(b'\n', &mut row).unwrap() > 0 {
        take(&row);
        row.clear();
    }
    let peak = watcher.join().unwrap().unwrap();
    Outcome::from(child.wait_with_output().unwrap()).ends(0, []);
    println!("{arguments}: a peak of {} MB", peak / 1_000_000);
    assert!(peak < MAX_PEAK_BYTES);
    serde_json::from_str::<serde_json::Value>(&dir.read("report.json")).unwrap()["stages"][0]["counters"].take()
}

fn bounded_rows(dir: &Dir, arguments: &str) -> (String, serde_json::Value) {
    let mut rows = String::new();
    let counters = bounded(dir, arguments, |row| rows += str::from_utf8(row).unwrap());
    (rows, counters)
}

fn random_lines(count: usize) -> impl Iterator<Item = [u8; 100]> {
    let mut rng = StdRng::seed_from_u64(3);
    (0..count).map(move |_| {
        let mut line = [0; 100];
        rng.fill_bytes(&mut line);
        line.iter_mut().for_each(|byte| *byte = b'0' + *byte % 64);
        line[99] = b'\n';
        line
    })
}

#[test]
fn sorting_500_mb() {
    let (hash, mut unmatched) = (|line: &[u8]| FixedState::default().hash_one(line), 0_u64);
    let dir = generated(|file| {
        for line in random_lines(5_000_000) {
            unmatched = unmatched.wrapping_add(hash(&line));
            file.write_all(&line).unwrap();
        }
    });
    let mut previous = Vec::new();
    bounded(&dir, "sort", |line| {
        assert!(previous[..] <= *line);
        line.clone_into(&mut previous);
        unmatched = unmatched.wrapping_sub(hash(line));
    });
    assert_eq!(unmatched, 0);
}

#[test]
fn averaging_8m_keys() {
    const KEYS: u64 = 8_000_000;
    // Keys have eight digits. Each comes twice, far apart, with its last three digits and then one more.
    let write = |out: &mut dyn Write, key: u64, more: u64, end: &str| {
        let (mut name, mut value) = (itoa::Buffer::new(), itoa::Buffer::new());
        for text in [name.format(10_000_000 + key), "\t", value.format(key % 1000 + more), end] {
            out.write_all(text.as_bytes()).unwrap();
        }
    };
    let dir = generated(|file| (0..2 * KEYS).for_each(|row| write(file, row * 2_654_435_761 % KEYS, row / KEYS, "\n")));
    let (mut key, mut expected) = (0, Vec::new());
    bounded(&dir, "avg-by-key", |row| {
        expected.clear();
        write(&mut expected, key, 0, ".5\n");
        assert_eq!(row, expected);
        key += 1;
    });
    assert_eq!(key, KEYS);
}

fn one_key_with_100m_values(flags: &str, expected: &str) {
    let line = "a ".repeat(1000) + "\n";
    let dir = generated(|file| (0..100_000).for_each(|_| file.write_all(line.as_bytes()).unwrap()));
    let (rows, counters) = bounded_rows(&dir, &format!("wordcount --no-combiner {flags}"));
    assert_eq!(rows, expected);
    assert_eq!([&counters["Reduce input groups"], &counters["Reduce input records"]], [1, 100_000_000]);
}

#[test]
fn folding_one_key_with_100m_values() {
    one_key_with_100m_values("", "a\t100000000\n");
}

#[test]
fn a_guest_reducing_one_key_with_100m_values() {
    one_key_with_100m_values(&format!("--reducer {}", guest("only-reducer")), "a\t100000000\ntotal\t100000000\n");
}

#[test]
fn counting_a_gzip_file_that_expands_1000_fold() {
    let dir = generated(|file| {
        // flate2's encoder does not reach that ratio.
        let into = file.get_ref().try_clone().unwrap();
        let mut gzip = Command::new("gzip").arg("-9").stdin(Stdio::piped()).stdout(into).spawn().unwrap();
        let lines = "a\n".repeat(500_000);
        (0..500).for_each(|_| gzip.stdin.as_ref().unwrap().write_all(lines.as_bytes()).unwrap());
        assert!(gzip.wait().unwrap().success());
    });
    assert!(fs::metadata(dir.path("in")).unwrap().len() <= 500_000);
    assert_eq!(bounded_rows(&dir, "count").0, "250000000\n");
}

/// `mrhost run` with at most 256 open files.
fn with_few_descriptors(dir: &Dir, arguments: &str) -> Outcome {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -n 256 && exec \"$0\" run {arguments}"), MRHOST]);
    shell.current_dir(dir.path("")).env("MRHOST_CACHE_DIR", cache_dir()).output().unwrap().into()
}

#[test]
fn thousands_of_runs_need_few_descriptors() {
    // The input is 2,000 times the budget, and no run can be larger than that.
    let mut lines: Vec<_> = random_lines(2000 * 16_384 / 100).collect();
    let dir = generated(|file| file.write_all(lines.as_flattened()).unwrap());
    let outcome = with_few_descriptors(&dir, "sort in --memory 16K --threads 4 --temp-dir .");
    lines.sort_unstable();
    assert!(outcome.rows().as_bytes() == lines.as_flattened());
}

#[test]
fn thousands_of_inputs_and_parts_need_few_descriptors() {
    let dir = Dir::with([]);
    (0..2000).for_each(|file| dir.write(&format!("in/{file}"), format!("{}\n", file % 100)));
    with_few_descriptors(&dir, "wordcount in --reducers 2000 --threads 4 -o out").ends(0, []);
    let parts: Vec<_> = dir.list("out").iter().map(|name| dir.read(&format!("out/{name}"))).collect();
    let mut rows: Vec<_> = parts.iter().flat_map(|part| part.lines()).collect();
    rows.sort_by_key(|row| (row.len(), *row));
    assert_eq!(parts.len(), 2001);
    assert_eq!(rows, Vec::from_iter((0..100).map(|word| format!("{word}\t20"))));
}

#[test]
fn one_group_of_long_keys() {
    let line = [vec![b'x'; 4000], vec![b'\n']].concat();
    let dir = generated(|file| (0..125_000).for_each(|_| file.write_all(&line).unwrap()));
    let mut rows = 0;
    bounded(&dir, "sort", |row| rows += usize::from(row == line));
    assert_eq!(rows, 125_000);
}
