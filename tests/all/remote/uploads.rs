//! What goes up, and what stays on the server.

use std::os::unix::fs::FileExt;

use super::proxy::Proxy;
use super::support::Remote;
use crate::support::{Dir, guest};

/// The size of each upload since the last call.
fn uploads(proxy: &Proxy) -> Vec<usize> {
    let requests = proxy.take_requests().into_iter();
    requests.filter(|request| request.is("POST", "temporary=true")).map(|request| request.body.len()).collect()
}

#[test]
fn what_the_tenant_has_does_not_go_up_again() {
    let (remote, dir) = (Remote::start(""), Dir::with([("a", "one\n"), ("copy", "one\n"), ("b", "three\n")]));
    let (proxy, nosy) = (Proxy::faithful(&remote.url()), guest("nosy"));
    let run = |inputs| remote.run_at(&dir, &proxy.url, &format!("{nosy} {inputs}")).rows().to_owned();
    assert_eq!(run("a copy"), "one\none\n");
    assert_eq!(uploads(&proxy), [std::fs::metadata(&nosy).unwrap().len() as usize, 4]);
    assert_eq!((&*run("b a"), uploads(&proxy)), ("three\none\n", vec![6]));
    dir.write("a", "two\n");
    assert_eq!((&*run("b a"), uploads(&proxy)), ("three\ntwo\n", vec![4]));

    let datasets = remote.list("datasets");
    assert_eq!(datasets.len(), 3, "no result stays");
    assert!(datasets.iter().chain(&remote.list("plugins")).all(|object| object["expires"].is_string()));
}

#[test]
fn a_large_file_that_changes_under_the_same_size_and_time_goes_up_again() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", &"1\n".repeat(5_000_000))]));
    let proxy = Proxy::faithful(&remote.url());
    let max = || (remote.run_at(&dir, &proxy.url, "max in").rows().to_owned(), uploads(&proxy).len());
    assert_eq!([max(), max()], [("1\n".into(), 1), ("1\n".into(), 0)]);
    let file = std::fs::File::options().write(true).open(dir.path("in")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    file.write_all_at(b"9", 7_000_000).and_then(|()| file.set_modified(modified)).unwrap();
    assert_eq!([max(), max()], [("9\n".into(), 1), ("9\n".into(), 0)]);
}

#[test]
fn many_small_files_go_up_in_packs_that_outlast_a_change() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in/empty", "")]));
    (0..3000).for_each(|number| dir.write(&format!("in/{number}"), format!("word{} all", number % 7)));
    dir.write("in/2000-large", "all\n".repeat(300_000));
    let proxy = Proxy::faithful(&remote.url());
    let check = || {
        let there = remote.run_at(&dir, &proxy.url, "inverted-index in");
        assert_eq!(there.rows(), dir.run("inverted-index in").rows());
        uploads(&proxy).len()
    };
    assert!((5..40).contains(&check()));
    assert_eq!(check(), 0);
    dir.write("in/1500-new", "new");
    assert!((1..=2).contains(&check()));
}

#[test]
fn too_many_files_are_refused_before_any_is_uploaded() {
    let (remote, dir) = (Remote::start(""), Dir::with([]));
    (0..1001).for_each(|number| dir.write(&format!("in/{number}"), "1\n"));
    let proxy = Proxy::faithful(&remote.url());
    remote.run_at(&dir, &proxy.url, &format!("sum{}", " in".repeat(100))).ends(2, ["at most 100000 files"]);
    assert!(uploads(&proxy).is_empty());
}

#[test]
fn packs_fit_a_small_quota_on_uploads() {
    let (remote, dir) = (Remote::start("upload=1K"), Dir::with([]));
    (0..40).for_each(|number| dir.write(&format!("in/{number}"), format!("{number:300}\n")));
    assert_eq!(remote.run(&dir, "sum in").rows(), "780\n");
}

#[test]
fn earlier_runs_never_use_up_the_room_for_a_later_one() {
    let (remote, dir) = (Remote::start("stored=1M"), Dir::with([]));
    for number in 1..=6 {
        dir.write("in", format!("{number}\n").repeat(200_000));
        assert_eq!(remote.run(&dir, "max in").rows(), format!("{number}\n"));
    }
}

#[test]
fn input_past_a_quota_is_refused_before_it_goes_up() {
    let (remote, dir) = (Remote::start("upload=600K stored=1M"), Dir::with([("large", &"1\n".repeat(400_000))]));
    (1..=3).for_each(|number| dir.write(&format!("in/{number}"), format!("{number}\n").repeat(200_000)));
    let proxy = Proxy::faithful(&remote.url());
    remote.run_at(&dir, &proxy.url, "sum in/1 large").ends(3, ["large: hit the quota upload=600K"]);
    remote.run_at(&dir, &proxy.url, "sum in").ends(3, ["the inputs together: hit the quota stored=1M"]);
    let endless = format!("yes | MRHOST_TOKEN={} mrhost run count --server {}", remote.tenant.token, proxy.url);
    dir.shell(&endless).ends(3, ["stdin: hit the quota upload=600K"]);
    assert_eq!(uploads(&proxy), [0; 0]);
}

#[test]
fn an_upload_that_is_gone_by_the_submission_goes_up_again() {
    let (remote, dir) = (std::sync::Arc::new(Remote::start("")), Dir::with([]));
    let mut once = Some(std::sync::Arc::clone(&remote));
    let proxy = Proxy::to(&remote.url(), move |request, pass_on| {
        if let Some(remote) = once.take_if(|_| request.is("POST", "/v1/jobs")) {
            remote
                .tenant
                .delete(&format!("/v1/datasets/{}", remote.list("datasets")[0]["id"].as_str().unwrap()))
                .is(204);
        }
        Some(pass_on())
    });
    let script = format!("seq 3 | MRHOST_TOKEN={} mrhost run sum --server {}", remote.tenant.token, proxy.url);
    assert_eq!((dir.shell(&script).rows(), uploads(&proxy)), ("6\n", vec![6, 6]));
}
