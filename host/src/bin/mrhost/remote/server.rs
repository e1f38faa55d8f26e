//! Which server is meant, and the token for it.

use std::fmt;
use std::net::IpAddr;

use mrhost::{Error, Result, printable};
use reqwest::Url;

const TOKEN_VARIABLE: &str = "MRHOST_TOKEN";
/// More than any line of a message or a log has.
const MAX_LINE_CHARS: usize = 20_000;

#[derive(Clone)]
pub struct Server {
    url: Url,
    pub token: String,
}

impl Server {
    /// The server at a URL, which may have a path if a proxy serves it under one.
    pub fn new(typed: &str, allow_http: bool) -> Result<Self> {
        // The message leaves out what was typed, which may be a secret in the wrong place.
        let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url =
            url.ok_or_else(|| Error::usage("--server takes a URL such as https://host or http://127.0.0.1:7400"))?;
        if !url.username().is_empty() || url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            let why = format!("the URL of --server has no user, password, ? or #; the token goes in {TOKEN_VARIABLE}");
            return Err(Error::usage(why));
        }
        let token = std::env::var_os(TOKEN_VARIABLE).unwrap_or_default().to_string_lossy().trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let why = format!("--server needs a token in {TOKEN_VARIABLE}; `mrhost tenant add` prints one");
            return Err(Error::usage(why));
        }
        let server = Self { url, token };
        if !(server.is_encrypted() || server.is_on_this_machine() || allow_http) {
            let advice =
                "use https or a tunnel, such as `ssh -L 7400:127.0.0.1:7400 HOST`; --allow-http trusts the network";
            return Err(Error::usage("the token and the data would travel unencrypted").at(server).with_detail(advice));
        }
        Ok(server)
    }

    /// The URL of a route under `/v1`. No segment can lead out of it.
    pub fn route(&self, segments: &[&str]) -> Url {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().push("v1").extend(segments);
        url
    }

    pub fn is_encrypted(&self) -> bool {
        self.url.scheme() == "https"
    }

    pub fn is_on_this_machine(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
    }

    /// One line of its text, made safe to show. A proxy's error may quote the request's token.
    pub fn line(&self, text: &str) -> String {
        printable(text.replace(&self.token, TOKEN_VARIABLE), MAX_LINE_CHARS)
    }

    /// The same for a message of several lines.
    pub fn lines(&self, text: &str) -> String {
        text.lines().take(200).map(|line| self.line(line)).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.url.as_str().trim_end_matches('/'))
    }
}
