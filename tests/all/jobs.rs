//! The bundled jobs at their edges, and chains of them. `docs/jobs.md` has their plain cases.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::{Dir, run_on};

#[test]
fn numbers_are_folded_exactly() {
    let numbers = "-0.1\n-0.20\n\nN/A\n-9223372036854775808\n-9223372036854775808\n";
    let results = [
        ("sum", "-18446744073709551616.3"),
        ("max", "-0.1"),
        ("min", "-9223372036854775808"),
        ("avg", "-4.611686018427388E18"),
    ];
    for (job, result) in results {
        assert_eq!(run_on(numbers, &format!("{job} in")).rows(), format!("{result}\n"));
        assert_eq!(run_on("\nnull\n", &format!("{job} in")).rows(), "");
    }
    assert_eq!(run_on("1e300\n1\n-1e300\n", "sum in").rows(), "1\n");
}

#[test]
fn max_value_ignores_words_but_not_misspelled_numbers() {
    assert_eq!(run_on("a9999 -7 e5 - 3rd\n-2.50 x\n", "max-value in").rows(), "Max\t-2.5\n");
    for word in ["1,200", "$5", "a,7", "50%", "12:30"] {
        run_on(format!("1 {word}\n"), "max-value in").ends(1, ["in:1", word]);
    }
}

#[test]
fn avg_by_key_takes_two_fields_and_guesses_no_third() {
    let lines = "New York,1\nNew York\t2\n\"Lee, A\",4\n\"Lee, A\"\t\"5\"\nroom 7\t-3\nroom 7\t-4\n";
    assert_eq!(run_on(lines, "avg-by-key in").rows(), "Lee, A\t4.5\nNew York\t1.5\nroom 7\t-3.5\n");
    assert_eq!(run_on(lines, "avg-by-key in -p whole=true").rows(), "Lee, A\t4\nNew York\t1\nroom 7\t-3\n");
    for line in ["a 80,5", "a,80,5", "\"a\",80,5", "a b 5", "a\t5\t6", "a"] {
        run_on(line, "avg-by-key in").ends(1, ["in:1"]);
    }
}

#[test]
fn words_are_split_and_stopped_as_asked() {
    let dir = Dir::with([("in", "Don't\x0bstop\x0cthe café2go\n"), ("stop", "\u{FEFF}the\r\nt go\r\n")]);
    assert_eq!(dir.run("wordcount in -p stopwords=stop").rows(), "Don't\t1\ncafé2go\t1\nstop\t1\n");
    assert_eq!(dir.run("wordcount in -p stopwords=stop -p split=letters").rows(), "Don\t1\ncaf\t1\nstop\t1\n");
}

#[test]
fn a_dictionary_adds_chinese_words() {
    let dir = Dir::with([("in", "他说云原生很好，abc 的\n"), ("words", "\u{FEFF}云原生 5000 n\r\n\r\n")]);
    assert!(!dir.run("cn-wordcount in").rows().contains("云原生"));
    assert!(dir.run("cn-wordcount in -p dict=words").rows().contains("云原生\t1\n"));
}

#[test]
fn lines_are_unwrapped_within_their_file() {
    let dir = Dir::with([("a", "\u{3000}\u{3000}春\n\n天。\nend \n秋"), ("b", "天\n")]);
    assert_eq!(dir.run("unwrap-lines a b --split-size 1").rows(), "春天。\nend\n秋\n天\n");
}

#[test]
fn weather_takes_any_column_and_period() {
    let table = "wind,date,tmp\n1,20160229,\n2,2016/2/1,5\n4,N/A,6\n8,2015-12-31,-1\n";
    assert_eq!(run_on(table, "weather in").rows(), "20151231\t-1.0\n20160201\t5.0\n");
    assert_eq!(run_on(table, "weather in -p by=month -p column=Wind").rows(), "201512\t8.0\n201602\t1.5\n");
    run_on("DATE,TMP\n2015-02-29,1\n", "weather in").ends(1, ["in:2", "2015-02-29"]);
}

#[test]
fn stats_leaves_an_op_with_too_few_values_empty() {
    let table = "a,b,\"x, net\",y\np,,1,\np,,3,7\n,q,5,NA\n";
    let outcome = run_on(table, "stats in -p key=a,b -p 'value=\"x, net\", y' -p ops=count,stddev,max --header");
    let header = "a\tb\tx, net_count\tx, net_stddev\tx, net_max\ty_count\ty_stddev\ty_max\n";
    assert_eq!(outcome.rows(), format!("{header}\tq\t1\t\t5\t0\t\t\np\t\t2\t1.4142135623730951\t3\t1\t\t7\n"));
    assert_eq!(run_on("v\n1\n1.0\n1\n", "stats in -p key=v -p value=v -p ops=sum").rows(), "1\t2\n1.0\t1\n");
    assert_eq!(run_on(table, "stats in -p key=a -p value=* -p ops=count --header").rows(), "a\tcount\n\t1\np\t2\n");
    run_on(table, "stats in -p key=a -p value=*").ends(2, ["ops=count"]);
    run_on(table, "stats in -p value=y -p ops=median").ends(2, ["median", "stddev"]);
    run_on(table, "stats in -p key=a -p value=#4").ends(2, ["all by name"]);
}

#[test]
fn grep_counts_matches_or_a_group() {
    let text = "a=1 b=22\nA=1 c\n";
    assert_eq!(run_on(text, "grep in -p 'pattern=(?i)^a'").rows(), "A\t1\na\t1\n");
    assert_eq!(run_on(text, r"grep in -p 'pattern=[a-zA-Z](=(\d+))?' -p group=2").rows(), "1\t2\n22\t1\n");
    assert_eq!(run_on(text, r"grep in -p 'pattern=\d$'").rows(), "2\t1\n");
    let (rows, report) = Dir::with([("in", "x\nab\ny\nabb a\n")]).report("grep in -p pattern=ab+");
    assert_eq!((rows.rows(), &report["stages"][0]["counters"]["Map input records"]), ("ab\t1\nabb\t1\n", &4.into()));
    run_on(b"ab\n\xE9\n", "grep in -p pattern=ab+").ends(1, ["in:2", "UTF-8"]);
    run_on(text, "grep in -p 'pattern=('").ends(2, ["unclosed group"]);
    run_on(text, "grep in -p pattern=a -p group=1").ends(2, ["last group is 0"]);
}

#[test]
fn top_keeps_copies_and_one_order_across_parts() {
    let lines = "b\t1e1\na\tx\t10.0\nc\tN/A\n9\n\nb\t1e1\nd\t-1\n";
    assert_eq!(run_on(lines, "top in -p n=4 --reducers 3 --split-size 1").rows(), "a\tx\t10.0\nb\t1e1\nb\t1e1\n9\n");
    assert_eq!(run_on(lines, "top in -p n=0").rows(), "");
    run_on(lines, "top in -p n=-1").ends(2, ["negative"]);
}

#[test]
fn sort_distinct_and_count_keep_every_byte() {
    let lines = "10 a\n\n 9\tb\nN/A\n-1e1\n9.0\n\n";
    assert_eq!(run_on(lines, "sort in -p numeric=true").rows(), "-1e1\n 9\tb\n9.0\n10 a\n\n\nN/A\n");
    assert_eq!(run_on(lines, "sort in -p numeric=true -p reverse=true").rows(), "10 a\n9.0\n 9\tb\n-1e1\nN/A\n\n\n");
    run_on("1\nten\n", "sort in -p numeric=true").ends(1, ["in:2", "ten"]);
    let bytes = b"a\0\n\xFF\na\n\n\xFF\na\x01";
    assert_eq!(run_on(bytes, "sort in -p reverse=true").stdout, b"\xFF\n\xFF\na\x01\na\0\na\n\n");
    assert_eq!(run_on(bytes, "distinct in").stdout, b"\na\na\0\na\x01\n\xFF\n");
    assert_eq!(
        [&bytes[..], b"", b"\n"].map(|bytes| run_on(bytes, "count in").rows().to_owned()),
        ["6\n", "0\n", "1\n"]
    );
}

#[test]
fn pv_uv_finds_the_client_and_the_path_in_each_layout() {
    let log = |lines: &[(&str, &str)]| -> String {
        lines
            .iter()
            .map(|(who, request)| format!("{who} [17/May/2015:10:05:03 +0000] \"{request}\" 200 1 \"-\" \"a b\"\n"))
            .collect()
    };
    let clients =
        ["::1 - -", "::1 - ana lee", "::1 id ana", "shop.example:443 ::1 - -", "::1, 192.0.2.9 - -", "::2 - -"];
    assert_eq!(run_on(log(&clients.map(|who| (who, "GET /"))), "pv-uv in").rows(), "20150517\t6\t2\n");
    let clients = ["::1 - -", "shop.example:80 ::1, 192.0.2.9 - -", "\0\0::1 - -"];
    assert_eq!(run_on(log(&clients.map(|who| (who, "GET /"))), "pv-uv in").rows(), "20150517\t3\t1\n");
    for who in ["shop.example ::1 - -", "2001:db8::1 192.0.2.9 - -"] {
        run_on(log(&[(who, "GET /")]), "pv-uv in").ends(1, ["in:1", "access log"]);
    }
    let requests = ["GET /a?b=c HTTP/1.1", "GET /a", "GET /a\\\"b HTTP/1.0", "-", "", "\\x16\\x03"];
    let outcome = run_on(log(&requests.map(|request| ("::1 - -", request))), "pv-uv in -p by=path");
    assert_eq!(outcome.rows(), "-\t3\t1\n/a\t2\t1\n/a\\\"b\t1\t1\n");
}

#[test]
fn pv_uv_equals_sets_of_clients() {
    let (rng, mut log) = (&mut StdRng::seed_from_u64(1), String::new());
    let mut days = BTreeMap::<u32, (u32, BTreeSet<u32>)>::new();
    for _ in 0..20_000 {
        let (day, client) = (rng.random_range(10..14), rng.random_range(0..6000));
        log += &format!("c{client} - - [{day}/Dec/2015:00:00:00 -0800] \"GET / HTTP/1.1\" 200 1\n");
        let (views, clients) = days.entry(day).or_default();
        *views += 1;
        clients.insert(client);
    }
    let rows = days.iter().map(|(day, (views, clients))| format!("201512{day}\t{views}\t{}\n", clients.len()));
    assert_eq!(run_on(log, "pv-uv in --memory 256K").rows(), rows.collect::<String>());
}

#[test]
fn join_equals_nested_loops() {
    let rng = &mut StdRng::seed_from_u64(1);
    let mut keys = |range: std::ops::Range<u32>| -> Vec<String> {
        (0..300)
            .map(|_| if rng.random_bool(0.05) { String::new() } else { rng.random_range(range.clone()).to_string() })
            .collect()
    };
    let (left, right) = (keys(0..90), keys(60..150));
    let left_rows: String = left.iter().enumerate().map(|(at, key)| format!("{key},l{at}\n")).collect();
    let right_rows: String = right.iter().enumerate().map(|(at, key)| format!("r{at};{key};x\n")).collect();
    let dir = Dir::with([("l", &format!("id,a\n{left_rows}")), ("r", &format!("b;ID;c\n{right_rows}"))]);
    for how in ["inner", "left", "full"] {
        let mut rows = Vec::new();
        for (l, key) in left.iter().enumerate() {
            let (before, matches) = (rows.len(), (0..right.len()).filter(|&r| right[r] == *key && !key.is_empty()));
            rows.extend(matches.map(|r| (key, format!("l{l}\tr{r}\tx"))));
            rows.extend((rows.len() == before && how != "inner").then(|| (key, format!("l{l}\t\t"))));
        }
        let unmatched = right.iter().enumerate().filter(|(_, key)| key.is_empty() || !left.contains(key));
        rows.extend(unmatched.filter(|_| how == "full").map(|(r, key)| (key, format!("\tr{r}\tx"))));
        rows.sort_by_key(|(key, _)| *key);
        let expected: String = rows.iter().map(|(key, rest)| format!("{key}\t{rest}\n")).collect();
        assert_eq!(dir.run(&format!("join l r -p on=id -p how={how} --split-size 100")).rows(), expected);
    }
}

#[test]
fn a_side_of_a_join_may_be_a_directory_or_empty() {
    let dir = Dir::with([("l/1", "id,a\n1,x\n"), ("l/2", "a,id\ny,2\n"), ("r", "id,b,c\n"), ("empty", "")]);
    assert_eq!(dir.run("join l r -p on=id -p how=left --header").rows(), "id\ta\tb\tc\n1\tx\t\t\n2\ty\t\t\n");
    assert_eq!(dir.run("join empty l -p on=id -p how=full").rows(), "1\tx\n2\ty\n");
    assert_eq!(dir.run("join l/1 l -p on=id --header").rows(), "id\ta\ta_right\n1\tx\tx\n");
    dir.write("again", "id,a,a_right\n1,p,q\n");
    assert_eq!(dir.run("join l again -p on=id --header").rows(), "id\ta\ta_right_right\ta_right\n1\tx\tp\tq\n");
    let names = "id\ta\ta_right\ta_right_right\ta_right_right_right\n";
    assert!(dir.run("join again again -p on=id --header").rows().starts_with(names));
    dir.run("join l -p on=id").ends(2, ["two inputs"]);
    dir.run("join l/1 l/2 r -p on=id").ends(2, ["two inputs"]);
    dir.write("l/3", "id,z\n");
    dir.run("join l r -p on=id").ends(2, ["l/1 and l/3", "columns differ"]);
}

#[test]
fn a_chain_passes_fields_exactly_and_lines_as_printed() {
    let table = "k,v\n\"=a,\"\"\nb\",1\nk,2\n,4\n k ,8\n";
    let first = "stats in -p key=k -p value=v -p ops=sum";
    let again = run_on(table, &format!("{first} --then stats -p key=K -p value=v_sum -p ops=max"));
    assert_eq!(again.rows(), "\t4\n k \t8\n=a,\"\\nb\t1\nk\t2\n");
    assert_eq!(run_on(table, &format!("{first} --then stats -p value=#2 -p ops=sum")).rows(), "15\n");
    assert_eq!(run_on(table, &format!("{first} --then top -p n=2 --then count --format jsonl")).rows(), "[2]\n");
    assert_eq!(run_on(b"\xB1\xB1\n", "sort in --encoding gbk --then wordcount").rows(), "北\t1\n");
    run_on("a\n", "wordcount in --then max").ends(1, ["several fields"]);
    assert_eq!(run_on("", "wordcount in --then stats -p value=count --then count").rows(), "0\n");
}

#[test]
fn decimal_commas_pass_through_a_join() {
    let dir = Dir::with([("left", "id;v\n1;-1,5\n2;2,25\n"), ("right", "id,shop\n1,a\n2,a\n")]);
    let sum = "join left right -p on=id --then stats -p value=v -p ops=sum";
    assert_eq!(dir.run(sum).rows(), "0.75\n");
    let table = dir.run("join left right -p on=id --format csv --separator ';'");
    assert_eq!(table.rows(), "id;v;shop\r\n1;-1,5;a\r\n2;2,25;a\r\n");
    dir.write("left", "id,v\n1,\"1,5\"\n2,\"1,200\"\n");
    dir.run(sum).ends(1, ["\"1,200\"", "may separate thousands"]);
    dir.write("left", "id;v\n1;1,5\n2;1.25\n");
    dir.run(sum).ends(1, ["mix decimal points and decimal commas"]);
}

#[test]
fn a_join_hides_no_totals_and_no_thousands_from_the_next_job() {
    let dir = Dir::with([("left", "id;v\n1;1.200\n2;950\n"), ("right", "id,shop\n1,a\n2,a\n")]);
    let (join, sum) = ("join left right -p on=id -p how=left", "--then stats -p value=v -p ops=sum");
    assert_eq!(dir.run(join).rows(), "1\t1.200\ta\n2\t950\ta\n");
    dir.run(&format!("{join} {sum}")).ends(1, ["v \"1.200\" may separate thousands"]);
    dir.write("left", "id;code;v\n1;1.100;2,5\n2;1.200;3,5\n");
    assert_eq!(dir.run(&format!("{join} {sum}")).rows(), "6\n");
    dir.run(&format!("{join} --then stats -p value=w")).ends(1, ["columns w; its columns are id,code,v,shop"]);
    dir.write("left", "order,id,v\nx,1,1\ny,2,2\nTotal,,3\n");
    dir.run(&format!("{join} {sum}")).ends(1, ["left:4", "row of totals"]);
    assert_eq!(dir.run(&format!("{join} {sum} --skip-bad 1")).rows(), "3\n");
}

#[test]
fn max_value_misses_no_number_behind_a_wide_space_or_comma() {
    for line in ["a\u{3000}99", "a\u{A0}99", "99，晴"] {
        run_on(format!("30 {line}\n"), "max-value in").ends(1, ["in:1", "is not a number"]);
    }
}

#[test]
fn every_stage_is_checked_before_the_first_starts() {
    let dir = Dir::with([("in", "not a number\n")]);
    dir.run("sum in --then top -p n=many").ends(2, ["top", "n=INTEGER"]);
    dir.run("sum in --then grep").ends(2, ["grep", "pattern"]);
    dir.run("sum in -p n=1 --then top").ends(2, ["sum", "no parameter n"]);
    dir.run("sum in --then stats -p value=total").ends(2, ["no column total", "its columns are sum"]);
    dir.run("sum in --then stats -p value=#2").ends(2, ["no column #2"]);
}

#[test]
fn an_empty_directory_is_a_side_of_a_join() {
    let dir = Dir::with([("left", "id,name\n1,al\n"), ("right/_SUCCESS", "")]);
    assert_eq!(dir.run("join left right -p on=id -p how=left").rows(), "1\tal\n");
    dir.run("join left left right -p on=id").ends(2, ["exactly two inputs"]);
}
