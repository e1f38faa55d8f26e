//! Formats, parts and output directories.

use std::io::{BufRead, BufReader};

use crate::support::{Dir, Outcome, run_on};

const AWKWARD: &str = "k,v\n\"a\tb\r\nc\",1\n\"x,\"\"y\"\"\",2.50\n=1+1,\n-5,-5\n";
const STATS: &str = "stats in -p key=k -p value=v -p ops=sum,mean";

#[test]
fn text_keeps_a_row_on_one_line() {
    assert_eq!(run_on(AWKWARD, STATS).rows(), "-5\t-5\t-5.0\n=1+1\t\t\na\\tb\\r\\nc\t1\t1.0\nx,\"y\"\t2.5\t2.5\n");
    let commas = run_on("a,b c\n", "wordcount in --separator , --header");
    assert_eq!(commas.rows(), "word,count\na\\,b,1\nc,1\n");
    assert_eq!(run_on("a\tb\\,\n", "sort in --separator ,").rows(), "a\tb\\,\n");
}

#[test]
fn csv_is_quoted_and_holds_no_formula() {
    let expected = "k,v_sum,v_mean\r\n-5,-5,-5.0\r\n'=1+1,,\r\n\"a\tb\r\nc\",1,1.0\r\n\"x,\"\"y\"\"\",2.5,2.5\r\n";
    assert_eq!(run_on(AWKWARD, &format!("{STATS} --format csv")).rows(), expected);
    let lines = run_on("\n =a\n+a\n-a\n@a\na;b\n", "sort in --format csv --separator ';'");
    assert_eq!(lines.rows(), "line\r\n\"\"\r\n' =a\r\n'+a\r\n'-a\r\n'@a\r\n\"a;b\"\r\n");
    assert_eq!(run_on("id,=x\n", "join in in -p on=id --format csv").rows(), "id,'=x,'=x_right\r\n");
    assert_eq!(run_on("", "wordcount in --format csv").rows(), "word,count\r\n");
}

#[test]
fn json_lines_lose_nothing() {
    let expected = r#"["-5",-5,-5.0]
["=1+1",null,null]
["a\tb\r\nc",1,1.0]
["x,\"y\"",2.5,2.5]
"#;
    assert_eq!(run_on(AWKWARD, &format!("{STATS} --format jsonl")).rows(), expected);
    assert_eq!(run_on("1e30\n0.5\n", "sum in --format jsonl --header").rows(), format!("{{\"sum\":1{:030}.5}}\n", 0));
    assert_eq!(run_on(b"a\xFF\n", "sort in --format jsonl").rows(), "[[97,255]]\n");
    let twice = run_on("x,v\na,1\n", "stats in -p key=x,x -p value=v -p ops=sum --format jsonl --header");
    assert_eq!(twice.rows(), "{\"x\":\"a\",\"x_2\":\"a\",\"v_sum\":1}\n");
}

#[test]
fn a_form_that_cannot_be_written_is_refused() {
    for flags in ["--separator ''", "--format jsonl --separator ,", "--format csv --separator ::"] {
        run_on("1\n", &format!("sum in {flags}")).ends(2, ["--separator"]);
    }
}

#[test]
fn every_part_has_the_header_and_a_stream_has_it_once() {
    let dir = Dir::with([("in", "zs ls ww\n")]);
    assert_eq!(dir.run("wordcount in --reducers 3 --header -o -").rows(), "word\tcount\nzs\t1\nls\t1\nww\t1\n");
    assert_eq!(dir.run("wordcount in --reducers 3 --header -o out").rows(), "");
    assert_eq!(dir.list("."), ["in", "out"]);
    assert_eq!(dir.list("out"), ["_SUCCESS", "part-r-00000", "part-r-00001", "part-r-00002"]);
    assert_eq!(
        [0, 1].map(|part| dir.read(&format!("out/part-r-0000{part}"))),
        ["word\tcount\n", "word\tcount\nzs\t1\n"]
    );
    assert_eq!(dir.run("stats out -p value=count -p ops=sum").rows(), "3\n");
}

fn many_lines() -> String {
    (0..60_000).map(|number| format!("line {}\n", number * 7919 % 60_000)).collect()
}

#[test]
fn sorted_parts_are_in_order_and_compressed_ones_read_back() {
    let dir = Dir::with([("in", &many_lines())]);
    let mut lines: Vec<_> = many_lines().lines().map(|line| format!("{line}\n")).collect();
    lines.sort();
    dir.run("sort in --reducers 3 -o plain").rows();
    let parts = [0, 1, 2].map(|part| dir.read(&format!("plain/part-r-0000{part}")));
    assert!(parts.concat() == lines.concat() && parts.iter().all(|part| part.len() > 100_000));
    for codec in ["gz", "zst"] {
        dir.run(&format!("sort in --reducers 2 --compress {codec} -o {codec}")).rows();
        assert_eq!(
            dir.list(codec),
            ["_SUCCESS".into(), format!("part-r-00000.{codec}"), format!("part-r-00001.{codec}")]
        );
        assert!(dir.run(&format!("unwrap-lines {codec}")).rows() == lines.concat());
        let stream = dir.run(&format!("sort in --compress {codec}")).stdout;
        assert!(stream.len() < 300_000 && dir.pipe(&stream, "unwrap-lines").rows() == lines.concat());
    }
}

#[test]
fn a_job_without_a_reduce_writes_map_parts_in_input_order() {
    let dir = Dir::with([("in/a", "2\n"), ("in/b", "1\n")]);
    dir.run("unwrap-lines in --reducers 2 -o out").rows();
    assert_eq!(["out/part-m-00000", "out/part-m-00001"].map(|part| dir.read(part)), ["2\n", "1\n"]);
}

#[test]
fn only_a_jobs_own_output_is_ever_replaced() {
    let dir = Dir::with([("in", "1\n"), ("bad", "x\n"), ("mine/thesis", "text")]);
    dir.run("sum in -o out --reducers 2 --compress gz").rows();
    dir.run("sum in -o out").ends(2, ["--overwrite"]);
    dir.run("sum bad -o out --overwrite").ends(1, ["bad:1"]);
    dir.run("sum out -o out --overwrite").ends(2, ["would destroy the input"]);
    assert_eq!(dir.list("out"), ["_SUCCESS", "part-r-00000.gz", "part-r-00001.gz"]);
    dir.run("count in in -o out --overwrite").rows();
    assert_eq!((dir.list("out").len(), dir.read("out/part-r-00000")), (2, "2\n".into()));
    dir.run("sum in -o mine --overwrite").ends(2, ["thesis"]);
    dir.run("sum in -o in --overwrite").ends(2, ["not a directory"]);
    dir.run("sum bad -o new").ends(1, ["bad:1"]);
    assert_eq!(dir.list("."), ["bad", "in", "mine", "out"]);
}

#[test]
fn what_replaces_private_parts_is_private() {
    let dir = Dir::with([("in", "1\n")]);
    let script = "umask 022; mrhost run sum in -o out && chmod 640 out/part-* && \
                  mrhost run sum in -o out --overwrite --reducers 2 && stat -c %a out out/part-*";
    assert_eq!(dir.shell(script).rows(), "755\n640\n640\n");
}

#[test]
fn new_parts_go_to_the_old_ones_group() {
    let dir = Dir::with([("in", "1\n")]);
    // Only root may give files to a group that it is not in. Others use the last of their own.
    let group = "group=$([ $(id -u) = 0 ] && echo 12345 || id -G | awk '{print $NF}')";
    let script = format!(
        "{group}; umask 022; mrhost run sum in -o out && chmod 640 out/part-* && chgrp $group out/part-* && \
         mrhost run sum in -o out --overwrite && [ $(stat -c %g out/part-*) = $group ] && stat -c %a out/part-*"
    );
    assert_eq!(dir.shell(&script).rows(), "640\n");
}

#[test]
fn another_machines_hidden_directory_is_left_for_a_day() {
    let dir =
        Dir::with([("in", "1\n"), (".mrhost-staging-new/part-r-00000", ""), (".mrhost-staging-old/_SUCCESS", "")]);
    dir.shell("touch -d '2 days ago' .mrhost-staging-old && mrhost run sum in -o out").rows();
    assert_eq!(dir.list("."), [".mrhost-staging-new", "in", "out"]);
}

#[test]
fn a_reader_that_leaves_early_is_no_failure_but_a_full_disk_is() {
    let dir = Dir::with([("in", &many_lines())]);
    let (mut child, mut first) = (dir.command("run sort in").spawn().unwrap(), String::new());
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut first).unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap());
    assert_eq!((&first[..], outcome.status, &outcome.stderr[..]), ("line 0\n", Some(0), ""));
    if cfg!(target_os = "linux") {
        dir.shell("mrhost run count in > /dev/full").ends(1, ["cannot write the output"]);
    }
}

#[test]
fn lines_that_a_later_job_passes_on_keep_their_columns() {
    let dir = Dir::with([("in", "b a,c a,c\n"), ("left", "k,x\n1,5\n2,7\n"), ("right", "k,y\n1,9\n2,8\n")]);
    let top = |flags: &str| dir.run(&format!("wordcount in --then top {flags}")).rows().to_owned();
    assert_eq!(top(""), "a,c\t2\nb\t1\n");
    assert_eq!(top("--header"), "word\tcount\na,c\t2\nb\t1\n");
    assert_eq!(top("--separator ,"), "a\\,c,2\nb,1\n");
    assert_eq!(top("--then sort --format csv"), "word,count\r\n\"a,c\",2\r\nb,1\r\n");
    assert_eq!(top("-p n=1 --format jsonl --header"), "{\"word\":\"a,c\",\"count\":\"2\"}\n");
    assert_eq!(top("--then stats -p value=count -p ops=sum"), "3\n");
    let joined = |rest: &str| dir.run(&format!("join left right -p on=k --then top -p n=1 {rest}")).rows().to_owned();
    assert_eq!(joined("--format csv"), "k,x,y\r\n1,5,9\r\n");
    assert_eq!(joined("--then stats -p value=y -p ops=max"), "9\n");
}
