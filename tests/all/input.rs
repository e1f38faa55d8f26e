//! Finding, decompressing and decoding input, and the rules of CSV.

use std::io::Read;
use std::os::unix::fs::symlink;

use crate::support::{Dir, gzip, run_on};

const SUM_OF_V: &str = "stats in -p key=k -p value=v -p ops=sum";

/// Each file holds a different power of ten, so a sum shows which were read.
fn tree() -> Dir {
    Dir::with([
        ("d/a.txt", "1\n"),
        ("d/B.log", "10\n"),
        ("d/sub/c.txt", "100\n"),
        ("d/[x]/e.txt", "1000\n"),
        ("d/_tmp/f.txt", "10000\n"),
        ("d/.g.txt", "100000\n"),
        ("d/empty", ""),
    ])
}

#[test]
fn directories_and_globs_find_the_right_files() {
    let dir = tree();
    let (url, hadoop_url) =
        (format!("file://{}", dir.path("d/*.log").display()), format!("file:{}", dir.path("d/sub").display()));
    for (input, sum) in [
        ("d", 1111),
        ("d/*", 1111),
        ("./d/*.txt", 1),
        ("d/**/*.txt", 1101),
        ("d/?.{log,txt,none}", 11),
        ("d/{a.txt,sub/c.txt,a.*}", 101),
        ("d/[!a].*", 10),
        ("d/[x]", 1000),
        ("d/[x]/*.txt", 1000),
        ("d/_tmp", 10000),
        ("d/_tmp/*", 10000),
        ("d/.g.txt", 100000),
        (&url, 10),
        (&hadoop_url, 100),
    ] {
        assert_eq!(dir.run(&format!("sum '{input}'")).rows(), format!("{sum}\n"), "{input}");
    }
    dir.run("sum d 'd/*.csv'").ends(2, ["d/*.csv", "glob"]);
    dir.run("sum 'd/_*'").ends(2, ["skips names that start with _"]);
    dir.run("sum 'd/[a'").ends(2, ["unclosed"]);
    assert_eq!(dir.run("unwrap-lines d/sub d/?.* d/[x]").rows(), "100\n10\n1\n1000\n");
}

#[test]
fn a_file_named_twice_is_read_twice_with_a_warning() {
    let outcome = tree().run("sum d/a.txt ./d");
    assert_eq!(outcome.rows(), "1112\n");
    outcome.ends(0, ["a.txt is named more than once"]);
}

#[test]
fn links_are_followed_and_broken_ones_named() {
    let dir = Dir::with([("d/a", "1\n"), ("elsewhere/b", "10\n")]);
    symlink("../elsewhere", dir.path("d/linked")).unwrap();
    symlink("nowhere", dir.path("d/.#lock")).unwrap();
    assert_eq!(dir.run("sum d").rows(), "11\n");
    symlink("..", dir.path("elsewhere/up")).unwrap();
    dir.run("sum d").ends(2, ["a link to a directory that holds it"]);
    symlink("nowhere", dir.path("d/broken")).unwrap();
    dir.run("sum d").ends(2, ["d/broken"]);
}

#[test]
fn a_job_does_not_read_its_own_redirected_output() {
    let dir = Dir::with([("d/a", &"a line\n".repeat(100_000))]);
    dir.shell("mrhost run unwrap-lines d --threads 1 --max-output 9M > d/z").ends(0, ["d/z is where the output goes"]);
    assert!(dir.read("d/z") == dir.read("d/a"));
}

#[test]
fn pipes_and_files_mix() {
    let dir = Dir::with([("a", "1\n"), ("left", "id,x\n1,a\n")]);
    let script = "mkfifo p q; echo 10 > p & echo 100 > q & echo 1000 | mrhost run sum q a - p /dev/null";
    assert_eq!(dir.shell(script).rows(), "1111\n");
    assert_eq!(dir.pipe(&gzip("y,id\nb,1\n"), "join left - -p on=id").rows(), "1\ta\tb\n");
    dir.pipe(b"1\nx\n", "sum").ends(1, ["stdin:2"]);
    dir.run("sum - -").ends(2, ["only once"]);
}

#[test]
fn more_files_than_may_be_open_are_read() {
    let dir = Dir::with([]);
    (0..500).for_each(|number| dir.write(&format!("d/{number}"), format!("k,v\na,{number}\n")));
    assert_eq!(dir.shell("ulimit -n 64; mrhost run stats d -p value=v -p ops=count,sum").rows(), "500\t124750\n");
}

/// Each codec's extension, what messages call it, and `text` under it.
fn compressed(text: &[u8]) -> [(&'static str, &'static str, Vec<u8>); 4] {
    let (mut bzip2, mut zlib) = (Vec::new(), Vec::new());
    bzip2::read::BzEncoder::new(text, bzip2::Compression::fast()).read_to_end(&mut bzip2).unwrap();
    flate2::read::ZlibEncoder::new(text, flate2::Compression::fast()).read_to_end(&mut zlib).unwrap();
    let mut zstd = zstd::bulk::Compressor::new(1).unwrap();
    zstd.include_checksum(true).unwrap();
    [
        ("gz", "gzip", gzip(text)),
        ("bz2", "bzip2", bzip2),
        ("zst", "zstd", zstd.compress(text).unwrap()),
        ("deflate", "zlib", zlib),
    ]
}

#[test]
fn every_member_of_every_codec_is_read() {
    let (dir, members) = (Dir::with([]), [&b""[..], b"1\n2", b"", b"0\r", b"\n300"].map(compressed));
    for codec in 0..4 {
        let (extension, bytes) = (members[0][codec].0, members.each_ref().map(|member| &member[codec].2[..]).concat());
        dir.write(&format!("in.{extension}"), &bytes);
        dir.write(&format!("empty.{extension}"), "");
        assert_eq!(dir.run(&format!("sort in.{extension} empty.{extension}")).rows(), "1\n20\n300\n", "{extension}");
        if extension != "deflate" {
            assert_eq!(dir.pipe(&bytes, "sum").rows(), "321\n", "{extension}");
            assert_eq!(dir.pipe(&gzip(&bytes), "sum").rows(), "321\n", "{extension}");
        }
    }
}

#[test]
fn zstd_may_have_a_large_window_and_start_with_a_long_skipped_frame() {
    let mut encoder = zstd::stream::read::Encoder::new(&b"1\n20\n"[..], 1).unwrap();
    encoder.window_log(28).unwrap();
    let mut bytes = [&b"\x50\x2A\x4D\x18\x58\x02\0\0"[..], &[b'\n'; 600]].concat();
    encoder.read_to_end(&mut bytes).unwrap();
    assert_eq!(run_on(&bytes, "sort in").rows(), "1\n20\n");
}

#[test]
fn damaged_compressed_data_is_an_error_wherever_the_damage_is() {
    let (dir, text) = (Dir::with([]), (0..3000).map(|number| format!("{number}\n")).collect::<String>());
    for (extension, codec, whole) in compressed(text.as_bytes()) {
        let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
        let (name, middle) = (format!("in.{extension}"), whole.len() / 2);
        let trailed = [&whole[..], b"more text here\n"].concat();
        for damaged in [whole[..middle].to_vec(), whole[..whole.len() - 1].to_vec(), flipped(middle), trailed] {
            dir.write(&name, damaged);
            dir.run(&format!("count {name}")).ends(1, [&name, &format!("its {codec} data is damaged")]);
        }
        dir.write(&name, flipped(0));
        dir.run(&format!("count {name}")).ends(1, [&name, "damaged"]);
    }
}

#[test]
fn text_is_text_whatever_it_resembles_and_containers_are_named() {
    let dir = Dir::with([("downloaded.gz", "1\n"), ("a", "BZh9 is a word\n"), ("b", "PAR1\n"), ("c", "ORC\n")]);
    assert_eq!(dir.run("count downloaded.gz a b c").rows(), "4\n");
    run_on(b"PK\x03\x04\x14\0\0\0", "count in").ends(1, ["in", "spreadsheet"]);
    run_on(b"\xFD7zXZ\0\0", "count in").ends(1, ["xz"]);
    run_on(b"\x02\x21\x4C\x18\x10\0\0\0", "count in").ends(1, ["LZ4"]);
    run_on(b"\x5D\0\0\x80\0\xFF\xFF", "count in").ends(1, ["LZMA"]);
    run_on(b"\x1F\x9D\x90\x31", "count in").ends(1, ["compress"]);
    run_on(b"\xFF\xFE\0\0a\0\0\0", "count in --encoding gbk").ends(1, ["UTF-32"]);
    run_on(b"SEQ\x06\x19org.apache", "count in").ends(1, ["SequenceFile"]);
}

#[test]
fn nothing_is_decoded_lossily() {
    run_on(b"a\n\xE9\n", "wordcount in").ends(1, ["in:2", "UTF-8", "--encoding", "\\xe9"]);
    assert_eq!(run_on(b"\xE9\na\n", "sort in").stdout, b"a\n\xE9\n");
    assert_eq!(run_on(b"\xE9\na\n", "sort in --encoding latin1").rows(), "a\né\n");
    assert_eq!(run_on("é\n", "sort in --encoding US_ASCII").rows(), "é\n");
    run_on(b"\xE9\n", "wordcount in --encoding ascii").ends(1, ["in:1", "not valid UTF-8"]);
    assert_eq!(run_on("\u{FEFF}é\n", "sort in --encoding gbk").rows(), "é\n");
    let cut_short = b"\xB1\xB1\n\xBE\nb\n\xBE";
    run_on(cut_short, "sort in --encoding gbk").ends(1, ["in:2", "not valid GBK"]);
    assert_eq!(run_on(cut_short, "sort in --encoding gbk --skip-bad 2").rows(), "b\n北\n");
    run_on(b"\xFF\xFEa\0\n\0\0\xD8\n\0", "wordcount in").ends(1, ["in:2", "UTF-16LE"]);
}

#[test]
fn joined_files_leave_no_byte_order_mark_in_text() {
    assert_eq!(run_on("\u{FEFF}1\r\n\u{FEFF}\r\n\u{FEFF}2", "sum in").rows(), "3\n");
    assert_eq!(run_on("a\n\u{FEFF}a b\u{FEFF}\n", "wordcount in").rows(), "a\t2\nb\u{FEFF}\t1\n");
}

#[test]
fn a_long_record_is_refused_and_never_skipped() {
    let text = format!("k,v\na,1\n{},2\n", "b".repeat(5000));
    for job in ["count in", "wordcount in --split-size 7", "count in --header-line 3", SUM_OF_V] {
        run_on(&text, &format!("{job} --max-record 1K --skip-bad all")).ends(3, ["in:", "3", "--max-record"]);
    }
    assert_eq!(run_on(&text, "count in --max-record 5002").rows(), "3\n");
    Dir::with([]).run("count /dev/zero --max-record 1M").ends(3, ["--max-record"]);
}

#[test]
fn bad_records_are_located_counted_and_skipped_on_request() {
    let text = format!("{}x\r\n{}", "1\r\n".repeat(50_000), "y\r\n2\r\n".repeat(9));
    for bytes in [text.clone().into(), gzip(&text)] {
        run_on(&bytes, "sum in --split-size 1000").ends(1, ["in:50001:", "\"x\"", "--skip-bad"]);
        run_on(&bytes, "sum in --skip-bad 9").ends(1, ["in:50001:", "the 9 that --skip-bad allows"]);
        let outcome = run_on(&bytes, "sum in --skip-bad 10 --quiet");
        assert_eq!(outcome.rows(), "50018\n");
        outcome.ends(0, ["skipped 10 bad records", "in:50001:", "in:50004:"]);
    }
}

#[test]
fn a_header_line_is_skipped_in_every_file_of_plain_lines() {
    let dir =
        Dir::with([("d/a", "May\nprice\n1\n"), ("d/b", "June\r\nprice\r\n20\r\nx"), ("d/c", ""), ("short", "1\n")]);
    dir.run("sum d --header-line 2 --split-size 1").ends(1, ["d/b:4"]);
    assert_eq!(dir.run("sort d --header-line 2 --then count").rows(), "3\n");
    dir.run("sum short --header-line 2").ends(1, ["short", "no line 2"]);
    dir.run("sum short --delimiter ,").ends(0, ["--delimiter has no effect"]);
}

#[test]
fn the_header_is_the_first_row_with_the_columns() {
    let outcome = run_on("v by k\n\n\"k\",x\n K ; V \na;1\n k ; v \na;2\n\"b\nc\";\n", SUM_OF_V);
    assert_eq!(outcome.rows(), "a\t3\nb\\nc\t\n");
    outcome.ends(0, ["2 rows above the header", "1 repeated header", "1 line break inside quotes", "1 missing value"]);
    assert_eq!(run_on("V,v,k\n1,2,a\n", SUM_OF_V).rows(), "a\t2\n");
    assert_eq!(run_on("k\tv\ta,b\nx,y\t1\t\n", SUM_OF_V).rows(), "x,y\t1\n");
    run_on("k,v,v\na,1,2\n", SUM_OF_V).ends(1, ["more than one column is called v", "k,v,v"]);
    run_on("Sales,,\nk,cost,n\na,1,2\n", SUM_OF_V).ends(1, ["the first row is: Sales", "line 2 is: k,cost,n"]);
    assert_eq!(run_on("k,v\n", SUM_OF_V).rows(), "");
}

#[test]
fn a_row_of_data_is_no_header_for_a_column_named_by_a_number() {
    for table in ["k,v\na,1\nb,2\nc,3\n", ",v\na,1\nb,2\nc,3\n"] {
        run_on(table, "stats in -p value=2").ends(1, ["line 3 holds 2, but may be data", ",v", "--header-line 3"]);
    }
    let sum = |table, flags| run_on(table, &format!("stats in -p value=2020 -p ops=sum {flags}"));
    assert_eq!(sum("Report,\n,2020\nb,2020\nc,3\n", "").rows(), "2023\n");
    assert_eq!(sum("Unit,EUR\nk,2020\na,1\n", "-p key=k").rows(), "a\t1\n");
    assert_eq!(sum("Unit,EUR\nk,2020\na,1\n", "--header-line 2").rows(), "1\n");
}

#[test]
fn a_last_row_of_totals_is_a_bad_record_where_the_job_hides_it() {
    let sum = |table: &str, flags: &str| {
        let command = |size| format!("stats in -p value=v -p ops=sum --split-size {size} {flags}");
        ["1", "9", "1M"].map(|size| [run_on(table, &command(size)), run_on(gzip(table), &command(size))])
    };
    for end in ["", "\r\n,\r\n", "\n\n\"Source: \"\"a\"\", b\",\n"] {
        let table = format!("k,v\na,1\nb,2\n\"TOTAL\",3{end}");
        sum(&table, "").as_flattened().iter().for_each(|run| run.ends(1, ["in:4", "\"TOTAL\"", "row of totals"]));
        sum(&table, "--skip-bad 1").as_flattened().iter().for_each(|run| assert_eq!(run.rows(), "3\n"));
    }
    for row in
        ["\"\",\"Total\",1", "\u{FEFF}Total,,1", "Total sales,,1", "合计：,,1", "All,,1\nSource:,table 2,\n,ONS,"]
    {
        sum(&format!("k,n,v\na,b,1\n{row}\n"), "")
            .as_flattened()
            .iter()
            .for_each(|run| run.ends(1, ["in:3", "totals"]));
    }
    for table in ["k,v\nTotal,1\n,\na,2\n", "k,v\nb,1\n\"a\nTotal,b\",2\n"] {
        sum(table, "").as_flattened().iter().for_each(|run| assert_eq!(run.rows(), "3\n"));
    }
    assert_eq!(run_on("k,v\na,1\nTotal,1\n", SUM_OF_V).rows(), "Total\t1\na\t1\n");
}

#[test]
fn a_title_that_names_the_column_is_not_taken_for_the_header() {
    let sum = |table: &str, flags| run_on(table, &format!("stats in -p ops=sum {flags}"));
    for title in ["Sales;;\n;;", "Sales\n"] {
        let table = format!("{title}\nYear;Region;Sales\n2015;n;10\n2016;s;20\n");
        sum(&table, "-p value=sales --skip-bad all").ends(1, ["line 1 holds sales", "--header-line 3"]);
        assert_eq!(sum(&table, "-p value=sales --header-line 3").rows(), "30\n");
    }
    sum("Year,2017,\nk,2016,2017\na,1,2\n", "-p value=2017").ends(1, ["may be a title", "--header-line 2"]);
    assert_eq!(sum("k,v,\na,1,\nk,v,\nb,2,x\n", "-p value=v").rows(), "3\n");
}

#[test]
fn a_point_that_may_separate_thousands_is_refused() {
    for rows in ["a;1.200;0,5\na;1.950;1\n", "a;1.200;x\na;950;x\n"] {
        run_on(format!("k;v;n\n{rows}"), SUM_OF_V).ends(1, ["v \"1.200\" may separate thousands"]);
    }
    assert_eq!(run_on("k;v\na;1.250\na;2\n", &format!("{SUM_OF_V} --delimiter ';'")).rows(), "a\t3.25\n");
    for (rows, sum) in [("a;1.200;x\na;1.950;x\na;0;x", "3.15"), ("a;1.125;x\na;2;x", "3.125"), ("a;1.5;1,2", "1.5")] {
        assert_eq!(run_on(format!("k;v;n\n{rows}"), SUM_OF_V).rows(), format!("a\t{sum}\n"));
    }
}

#[test]
fn marks_padding_and_wrapped_names_make_no_keys_or_columns_of_their_own() {
    let by_position = "stats in -p key=#1 -p value=#2 -p ops=sum";
    assert_eq!(run_on("\u{FEFF}a,1\n\u{FEFF}a,1\n\u{FEFF}\"a\",1\n", by_position).rows(), "a\t3\n");
    let twice = "\u{FEFF}\"n, m\",k,v\r\n\"x, y\",a,1\r\n".repeat(2);
    assert_eq!(run_on(twice, SUM_OF_V).rows(), "a\t2\n");
    for row in ["\"a,b\",2", "\"ab,2", "\"a\"b,2"] {
        run_on(format!("k,v\n\u{FEFF}{row}\n"), SUM_OF_V).ends(1, ["in:2", "byte order mark"]);
    }
    assert_eq!(run_on("n, k, v\n1, \"a\", 1\n2, a, 1\n3, \"b, 1\n", SUM_OF_V).rows(), "\"b\t1\na\t2\n");
    assert_eq!(run_on("k,\"Net\nsales\"\na,1\n", "stats in -p 'value=net sales' -p ops=sum").rows(), "1\n");
    run_on("v\n1,5\n", "stats in -p value=v").ends(1, ["in:2", "--delimiter ';'"]);
}

#[test]
fn the_layout_can_be_given_outright() {
    assert_eq!(run_on("k|v\na,b|1\n", &format!("{SUM_OF_V} --delimiter '|'")).rows(), "a,b\t1\n");
    assert_eq!(run_on("k,v\nv,x,k\n1,2,a\n", &format!("{SUM_OF_V} --header-line 2")).rows(), "a\t1\n");
    run_on("k,v\na,1\n", &format!("{SUM_OF_V} --header-line 2")).ends(1, ["line 2 does not have the columns k, v"]);
    run_on("k,v\na,1\n", &format!("{SUM_OF_V} --header-line 9")).ends(1, ["no line 9"]);
    let by_position = "stats in -p key=#1 -p value=#2 -p ops=sum";
    assert_eq!(run_on("a;b,c\t1\n", by_position).rows(), "a;b,c\t1\n");
    assert_eq!(run_on("a,b;1,5\n", by_position).rows(), "a,b\t1.5\n");
    assert_eq!(run_on("\"a;b\",1\n", by_position).rows(), "a;b\t1\n");
    run_on("a\n", by_position).ends(1, ["no column #2"]);
    run_on("k,v\na,1\n", by_position).ends(1, ["in:1", "--header-line 1"]);
    assert_eq!(run_on("k,v\na,1\n", &format!("{by_position} --header-line 1")).rows(), "a\t1\n");
}

#[test]
fn broken_rows_are_named_by_the_line_that_they_start_on() {
    for (row, cause) in [("a", "1 field"), ("a,1,2", "3 fields"), ("\"a\"b,1", "closing quote"), ("a,1 2", "\"1 2\"")] {
        let text = format!("title\nk,v\n\"two\nlines\",1\n{row}\nz,5\n");
        run_on(&text, SUM_OF_V).ends(1, ["in:5", cause]);
        assert_eq!(run_on(&text, &format!("{SUM_OF_V} --skip-bad 1")).rows(), "two\\nlines\t1\nz\t5\n");
    }
    run_on("k,v\na,1\n\"b,2\nc,3\n", &format!("{SUM_OF_V} --skip-bad all")).ends(1, ["in:3", "never closed"]);
}

#[test]
fn numbers_and_missing_values() {
    let outcome = run_on("k,v\na, +1.50 \na,\"-.5\"\na,2E1\na,3.\na,n/a\na,NA\na,Null\na,-\na,\na, \n", SUM_OF_V);
    assert_eq!(outcome.rows(), "a\t24\n");
    outcome.ends(0, ["6 missing values"]);
    for number in ["\"1,200\"", "$5", "5%", "NaN", "inf", "0x10", "1e999", "1_000", "(5)"] {
        run_on(format!("k,v\na,{number}\n"), SUM_OF_V).ends(1, ["in:2", number.trim_matches('"')]);
    }
    run_on("k;v\na;1.200,5\n", SUM_OF_V).ends(1, ["in:2", "1.200,5", "thousands"]);
    run_on("k\tv\na\t1,5\n", SUM_OF_V).ends(1, ["in:2", "decimal point"]);
    let mixed = format!("k;v\n{}{}", "a;1,5\n".repeat(99), "a;1.200\n".repeat(99));
    run_on(mixed, &format!("{SUM_OF_V} --split-size 6 --skip-bad all")).ends(1, ["decimal commas"]);
    let dir = Dir::with([("in/de", "k;v\na;1,5\n"), ("in/en", "v;k\n1.25;a\n")]);
    assert_eq!(dir.run(SUM_OF_V).rows(), "a\t2.75\n");
}
