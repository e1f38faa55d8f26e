//! Runs a job on text in memory, and reads its rows and its counters.

use std::sync::Arc;

use mrhost::{Compiler, Counter, Input, Job, Limits, Monitor, Output, Run, Runtime, RuntimeOptions};

fn main() -> mrhost::Result<()> {
    // A stranger's plugin is better compiled by `Compiler::Helper`, under limits.
    let options = RuntimeOptions { compiler: Compiler::InProcess, cache_dir: None };
    let runtime = Runtime::new(options, &Limits::default())?;

    // One monitor watches one run. A runtime and its plugins serve any number.
    let monitor = Arc::new(Monitor::default());
    let wasm = mrhost::bundled("wordcount").expect("it is bundled");
    let job = Job::new(runtime.load("wordcount", wasm, &monitor)?).with("split", "letters");

    let mut rows = Vec::new();
    Run::new(job, [Input::bytes("notes", "to be,\nto")]).write_to(Output::Stream(&mut rows), &monitor)?;
    print!("{}", String::from_utf8_lossy(&rows));

    assert_eq!(rows, b"be\t1\nto\t2\n");
    assert_eq!(monitor.report().stages[0].get(Counter::MapInput), 2);
    Ok(())
}
