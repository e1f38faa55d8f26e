//! A server gets no further than the output that it is asked for.

use serde_json::json;

use super::proxy::{Message, Proxy};
use super::support::Remote;
use crate::support::Dir;

#[test]
fn parts_are_written_only_under_their_own_names_and_only_if_whole() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "10\n")]));
    let part = |name: &str, bytes: u64| json!({"name": name, "bytes": bytes});
    for parts in [
        json!([part("../escaped", 3)]),
        json!([part(dir.path("escaped").to_str().unwrap(), 3)]),
        json!([part("part-r-00000/../../escaped", 3)]),
        json!([part(".profile", 3)]),
        json!([part("part-r-00000", 1), part("part-r-00000", 2)]),
        json!([part("part-r-00000", 2)]),
        json!([part("part-r-00000", 4)]),
        json!([part("part-r-00000", 3), part("part-r-00001", 1)]),
        json!([]),
    ] {
        let answer = Message::answer("200 OK", parts.to_string());
        let proxy = Proxy::to(&remote.url(), move |request, pass_on| {
            Some(if request.is("GET", "/parts") { answer.clone() } else { pass_on() })
        });
        remote.run_at(&dir, &proxy.url, "sum in -o out").ends(1, []);
        assert_eq!(dir.list(""), ["in"], "{parts}");
    }
}

#[test]
fn its_text_is_escaped_and_never_shows_the_token() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    for state in ["succeeded", "failed"] {
        let (text, escape) = (format!("\x1b[2J\r\u{9b}{}", remote.tenant.token), "\x1b[2J");
        let proxy = Proxy::to(&remote.url(), move |request, pass_on| {
            if request.is("GET", "/log") {
                let lines = json!([{"plugin": text, "text": text}, {"plugin": null, "text": text}]);
                return Some(Message::answer("200 OK", json!({"lines": lines, "next": 2}).to_string()));
            } else if request.is("DELETE", "") || !request.is("", "/v1/jobs") {
                return Some(pass_on());
            }
            Some(pass_on().edit(|job| {
                if job["state"] == "succeeded" {
                    (job["state"], job["log_lines"]) = (state.into(), 2.into());
                    job["error"] = json!({"kind": "job", "message": text});
                    job["report"]["stages"][0]["counters"] = json!({});
                    job["report"]["stages"][0]["job_counters"] = json!({escape: 1});
                }
            }))
        });
        let said = remote.run_at(&dir, &proxy.url, "sum in").stderr;
        assert_eq!(said.matches("\\u{1b}[2J").count(), 4, "{said}");
        assert!(!said.contains(['\x1b', '\r', '\u{9b}']) && !said.contains(&remote.tenant.token), "{said:?}");
    }
}

#[test]
fn the_token_follows_no_redirect_and_takes_no_proxy_to_this_machine() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    let elsewhere = Proxy::faithful(&remote.url());
    let moved = Message::answer("307 Temporary Redirect", "").header(&format!("location: {}/v1/tenant", elsewhere.url));
    let proxy = Proxy::to("", move |_, _| Some(moved.clone()));
    remote.run_at(&dir, &proxy.url, "sum in").ends(2, ["it redirects to", &elsewhere.url]);
    let mut proxied = remote.command(&dir, &remote.url(), "sum in");
    proxied.env("http_proxy", &elsewhere.url).env("HTTP_PROXY", &elsewhere.url);
    assert_eq!(proxied.env_remove("no_proxy").env_remove("NO_PROXY").output().unwrap().stdout, b"1\n");
    assert_eq!(elsewhere.take_requests().len(), 0);

    let in_url = remote.run_at(&dir, &remote.url().replace("//", &format!("//me:{}@", remote.tenant.token)), "sum in");
    in_url.ends(2, ["the token goes in MRHOST_TOKEN"]);
    assert!(!in_url.stderr.contains(&remote.tenant.token));
}

#[test]
fn the_token_goes_unencrypted_only_to_loopback_by_default() {
    let (remote, dir) = (Remote::start(""), Dir::with([("in", "1\n")]));
    // It is refused before any connection is made.
    let elsewhere = remote.url().replace("127.0.0.1", "0.0.0.0");
    remote.run_at(&dir, &elsewhere, "sum in").ends(2, ["unencrypted", "--allow-http"]);
    assert_eq!(remote.server.logged("request").len(), 0);
    assert_eq!(remote.run(&dir, "sum in --allow-http").rows(), "1\n");
}
