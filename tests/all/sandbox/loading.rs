//! Files that are no plugins, and plugins that are costly to compile.

use super::trial::{Guest, mapper, trial};

#[test]
fn only_a_whole_component_is_a_plugin() {
    let whole = Guest::honest().wasm();
    for (bytes, complaint) in [
        (&b""[..], "it is not WebAssembly"),
        (b"(component)", "it is not WebAssembly"),
        (&wat::parse_str("(module)").unwrap(), "it is a core WebAssembly module"),
        (&whole[..whole.len() / 2], "not a valid plugin"),
        (&whole[..8], "does not export mrhost:job/job@0.1.0"),
    ] {
        trial(bytes, "", "").ends(2, ["job.wasm: ", complaint]);
    }
}

#[test]
fn wrong_imports_and_exports_are_refused_by_name() {
    let importing =
        |name: &str, items: &str| Guest::honest().with("component", &format!("(import \"{name}\" (instance {items}))"));
    let replacing = |old, new| Guest::honest().replacing(old, new);
    for (guest, complaint) in [
        (importing("wasi:http/types@0.2.0", ""), "it imports wasi:http/types@0.2.0, which no job may use"),
        (importing("wasi:sockets/types@0.3.0", ""), "it imports wasi:sockets/types@0.3.0"),
        (importing("mrhost:job/host@0.2.0", ""), "built for mrhost:job/host@0.2.0"),
        (importing("wasi:cli/exit@0.2.0", "(export \"escape\" (func))"), "`escape`"),
        (importing("wasi:cli/exit@0.2.0", "(export \"exit\" (func))"), "`exit`"),
        (replacing("(export \"finish\" (func $finish))", ""), "lacks the function `finish`"),
        (replacing("(export \"reduce\" (func $reduce))", "(export \"reduce\" (func $finish))"), "in `reduce`"),
        (replacing("(export \"mrhost:job/mapper@0.1.0\" (instance $mapper))", ""), "it has no mapper"),
    ] {
        guest.run("").ends(2, ["job.wasm: ", complaint]);
    }
}

#[test]
fn proposals_that_jobs_do_not_need_are_refused() {
    let declaring = |item| Guest::honest().with("module", item);
    let asynchronous = "(func async (canon lift (core func $main \"finish\") async)) (type $outcome";
    for (guest, complaint) in [
        (declaring("(memory 1 1 shared)"), "threads"),
        (mapper("(drop (i32.atomic.load #0))"), "threads"),
        (declaring("(memory i64 1)"), "memory64"),
        (declaring("(type (struct))"), "gc"),
        (declaring("(tag)"), "exceptions"),
        (Guest::honest().replacing("(type $outcome", asynchronous), "async"),
    ] {
        guest.run("").ends(2, ["not a valid plugin", complaint]);
    }
}

/// A few kilobytes that stand for 2 to the power of 40 instances.
fn nested() -> Guest {
    let mut levels = String::from("(component $c0 (core module $m) (core instance (instantiate $m)))");
    for level in 0..40 {
        let instance = format!("(instance (instantiate $c{level}))");
        levels += &format!("(component $c{} {instance} {instance})", level + 1);
    }
    Guest::honest().with("component", &(levels + "(instance (instantiate $c40))"))
}

#[test]
fn compiling_is_bounded_in_time_and_memory() {
    let giant = mapper(&"(if (i32.load #0) (then (i32.store #0 (call $more #9))))".repeat(100_000));
    for guest in [nested(), giant] {
        guest.run("--compile-timeout 100ms").ends(3, ["the limit on compile time of 100ms; --compile-timeout"]);
        guest.run("--compile-memory 64M").ends(3, ["the limit on compile memory of 64M; --compile-memory"]);
    }
    nested().run("--timeout 100ms").ends(3, ["the limit on time of 100ms"]);
    for memory in ["1K", "1M", "3M"] {
        nested().run(&format!("--compile-memory {memory}")).ends(3, ["compile memory"]);
    }
}
