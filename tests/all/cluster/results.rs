//! A cluster gives what one machine gives.

use crate::invariance::{COMMANDS, inputs};
use crate::support::{Dir, guest, gzip};

/// The counters that do not depend on when a combiner runs or a buffer fills.
const SETTLED: &[&str] = &[
    "Map tasks",
    "Bytes Read",
    "Map input records",
    "Map output records",
    "Reduce input groups",
    "Reduce output records",
    "Bad records",
    "Missing values",
    "Title rows",
    "Repeated headers",
    "Quoted line breaks",
];

/// Compares the parts, the messages and the counters. `extra` is for the cluster alone.
#[track_caller]
fn assert_same(dir: &Dir, arguments: &str, extra: &str) -> super::Finished {
    let (local, spark) = (dir.locally(arguments), dir.on_spark(&format!("{arguments} {extra}")));
    assert!(spark.in_turn() == local.in_turn(), "{arguments}: {:?}", spark.parts.keys());
    assert!(spark.parts.keys().eq(local.parts.keys()), "{arguments}: {:?}", spark.parts.keys());
    let may_end_anywhere = arguments.starts_with("sort") || local.parts.contains_key("part-m-00000");
    assert!(may_end_anywhere || spark.parts == local.parts, "{arguments}");
    assert_eq!(spark.outcome.stderr, local.outcome.stderr, "{arguments}");
    for (stage, expected) in local.report["stages"].as_array().unwrap().iter().enumerate() {
        assert_eq!(spark.report["stages"][stage]["job_counters"], expected["job_counters"], "{arguments}");
        for name in SETTLED {
            assert_eq!(spark.counter(stage, name), local.counter(stage, name), "{arguments}: {name}");
        }
    }
    spark
}

#[test]
fn every_bundled_job_gives_the_local_parts() {
    let dir = inputs();
    for (number, command) in COMMANDS.iter().enumerate() {
        let extra = ["@slots=1 @twice=", "@slots=2 --memory 64K", "@slots=1 --threads 3"][number % 3];
        let spark = assert_same(&dir, &format!("{command} --reducers 3 --split-size 777"), extra);
        assert!(!spark.in_turn().is_empty(), "{command}");
    }
}

#[test]
fn values_keep_their_input_order_through_many_runs() {
    let dir =
        Dir::with([("left", &(0..40_000).fold(String::from("k,n\n"), |text, n| text + &format!("{},{n}\n", n % 3)))]);
    dir.write("right", "k,side\n0,a\n1,b\n2,c\n");
    let spark = assert_same(&dir, "join left right -p on=k --reducers 2 --split-size 50K", "--memory 256K @slots=1");
    assert!(spark.counter(0, "Spilled Records") > 40_000);
}

#[test]
fn runs_that_leave_a_task_while_it_maps_keep_their_order() {
    let row = |n: u32| format!("{},{n:060}\n", n % 1000);
    let dir = Dir::with([("left", &format!("k,n\n{}", (0..500_000).map(row).collect::<String>()))]);
    dir.write("right", format!("k,m\n{}", (0..1000).map(row).collect::<String>()));
    for threads in [1, 2] {
        let extra = format!("--memory {}M --threads {threads} @slots=1", 4 * threads);
        assert_same(&dir, "join left right -p on=k --reducers 2 --split-size 4M", &extra);
    }
}

#[test]
fn a_share_may_start_anywhere_in_quoted_text() {
    let rows = (0..60).map(|n| match n % 4 {
        0 => format!("{n},\"{}\"\r\n", "7,looks like a row\n".repeat(n % 17)),
        1 => format!("{n},\"\n\"\"\n\"\n"),
        2 => format!("{n},5\" of rain\n"),
        _ => format!("{n},\"\"\n"),
    });
    let dir = Dir::with([("in.csv", &format!("\u{FEFF}a title\nn,note\n{}", rows.collect::<String>()))]);
    for size in [1, 7, 100] {
        let arguments = format!("stats in.csv in.csv -p key=note -p value=n --reducers 2 --split-size {size}");
        assert!(assert_same(&dir, &arguments, "@slots=9").counter(0, "Quoted line breaks") > 100);
        assert!(dir.attempts("stats: finding rows") >= 7);
    }
}

#[test]
fn inputs_that_cannot_be_cut_go_whole_to_one_task() {
    let text = "one two\nthree\n".repeat(2000);
    let dir = Dir::with([("in/plain", &text), ("in/empty", ""), ("in/small", "no line end")]);
    dir.write("in/packed.gz", gzip((0..9000).map(|n| format!("{n}\n")).collect::<String>()));
    dir.write("in/wide", "\u{FEFF}été\n".repeat(900).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    std::fs::create_dir(dir.path("nothing")).unwrap();
    for job in ["wordcount", "unwrap-lines", "inverted-index", "sort", "count"] {
        assert_same(&dir, &format!("{job} nothing in --split-size 1K --reducers 2"), "");
    }
    assert_same(&dir, "count nothing --reducers 2", "");
    assert_same(&dir, "sort in/empty --reducers 2", "");
}

#[test]
fn tasks_are_cut_and_seeded_as_they_are_locally() {
    let dir = Dir::with([("in", &"lines\nrandom\nlines\n".repeat(300))]);
    assert_same(&dir, &format!("{} in --split-size 100 --reducers 4", guest("nosy")), "");
}

#[test]
fn separate_phases_run_and_a_reducer_with_state_gets_its_empty_parts() {
    let dir = Dir::with([("in", &"zs ls ww\n".repeat(50))]);
    let (mapper, combiner, reducer) = (guest("only-mapper"), guest("only-combiner"), guest("only-reducer"));
    let job = format!("{mapper} in --combiner {combiner} --reducer {reducer} --split-size 20");
    assert_eq!(assert_same(&dir, &format!("{job} --reducers 3"), "").parts["part-r-00000"], b"total\t0\n");
    // Its rows depend on the parts, so their number is not left to the cluster.
    assert_same(&dir, &job, "");
    assert_same(&dir, &format!("{job} --then sort --reducers 1"), "");
    assert_same(&dir, &format!("{job} --stop-after map --reducers 2"), "");
}

#[test]
fn a_chain_passes_on_the_same_bytes() {
    let dir = inputs();
    for chain in [
        "wordcount words --then grep -p pattern=1 --then sort -p reverse=true --reducers 1",
        "join left right -p on=id --then stats -p key=note -p value=n --reducers 2",
        "wordcount words --then stats -p key=count -p value=count --reducers 2",
        "grep words -p pattern=nowhere --then count",
        &format!("{} words --then inverted-index --reducers 2", guest("nosy")),
    ] {
        assert_same(&dir, &format!("{chain} --split-size 2K"), "");
    }
    dir.on_spark("wordcount words --then top --split-size 2K").in_turn();
    assert_eq!(dir.attempts("wordcount\treduce"), 3);
}

#[test]
fn every_part_has_the_header_even_if_only_a_row_can_tell_it() {
    let dir = Dir::with([("in", "b\na\na\n")]);
    for flags in ["--format csv", "--header", "--format jsonl --header"] {
        assert_same(&dir, &format!("distinct in --reducers 3 {flags}"), "");
    }
    let copy = format!("{} in --reducers 3 --format csv", guest("nosy"));
    let spark = dir.on_spark(&format!("{copy} --compress zst"));
    let parts: Vec<_> = spark.parts.values().map(|part| zstd::decode_all(&part[..]).unwrap()).collect();
    let local = dir.locally(&copy);
    assert_eq!(parts, local.parts.into_values().collect::<Vec<_>>());
    assert!(spark.parts.contains_key("part-m-00002.zst"));
}

#[test]
fn the_parts_suit_the_cluster_unless_they_are_asked_for() {
    let dir = inputs();
    let parts = |arguments: &str| dir.on_spark(&format!("{arguments} @slots=4")).parts.len();
    assert_eq!(parts("wordcount words --split-size 100"), 4);
    assert_eq!(parts("wordcount words"), 1);
    assert_eq!(parts("sum numbers --split-size 1K"), 1);
    let copy = format!("{} words --split-size 100", guest("nosy"));
    assert_eq!([parts(&copy), parts(&format!("{copy} --reducers 1"))], [16, 1]);
}

#[test]
fn ordered_parts_are_about_even_whatever_the_input_order() {
    let dir = Dir::with([("in", &(0..600_000).map(|n| format!("{n:012}\n")).collect::<String>())]);
    for flags in ["", "-p reverse=true"] {
        let spark = assert_same(&dir, &format!("sort in --reducers 4 {flags}"), "@slots=1");
        let sizes: Vec<_> = spark.parts.values().map(|part| part.len() / 13).collect();
        assert!(sizes.iter().all(|size| (130_000..170_000).contains(size)), "{sizes:?}");
    }
}

#[test]
fn a_partition_far_larger_than_the_budget_is_spilled() {
    let line = |n: u64| format!("{:016x}{:84}\n", n.wrapping_mul(0x9E37_79B9_7F4A_7C15), "");
    let dir = Dir::with([("in", &(0..1_000_000).map(line).collect::<String>())]);
    let spark = assert_same(&dir, "sort in --reducers 1", "--memory 8M @slots=1");
    let peak = spark.report["limits"]["process_memory_bytes"]["used"].as_u64().unwrap();
    assert!(peak < 50 << 20, "a process took {peak} bytes");
}

#[test]
fn lines_keep_the_columns_of_the_job_before() {
    let dir = Dir::with([("in", "b a a\n")]);
    let spark = assert_same(&dir, "wordcount in --then top --format csv --reducers 1", "");
    assert_eq!(spark.in_turn(), "word,count\r\na,2\r\nb,1\r\n");
}
