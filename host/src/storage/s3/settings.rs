//! A client from the `AWS_*` variables.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};

use crate::printable;
use crate::storage::install_tls;

/// How long a request may go without an answer, or an answer without a byte.
pub const SILENCE: Duration = Duration::from_secs(60);
/// The time to send a request counts as silence too, and an uplink may be slow.
pub const SILENCE_WHILE_SENDING: Duration = Duration::from_secs(600);

/// The variables that are set and not empty.
struct Variables(BTreeMap<String, String>);

impl Variables {
    fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    fn endpoint(&self) -> Option<&str> {
        ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].iter().find_map(|name| Some(&**self.0.get(*name)?))
    }

    /// What messages call the server. Its URL may hold a password.
    fn server(&self) -> io::Result<String> {
        let Some(endpoint) = self.endpoint() else { return Ok("Amazon S3".into()) };
        let url = reqwest::Url::parse(endpoint).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| io::Error::other("AWS_ENDPOINT_URL must be a URL such as https://host:9000"))?;
        Ok(url.origin().ascii_serialization())
    }

    /// Refuses to fall back on the machine's own role when the user has named other credentials.
    fn check_credentials(&self) -> io::Result<()> {
        Err(io::Error::other(match (self.has("AWS_ACCESS_KEY_ID"), self.has("AWS_SECRET_ACCESS_KEY")) {
            (true, false) | (false, true) => "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            (false, false) if self.has("AWS_PROFILE") => {
                "AWS_PROFILE is not read; first run `eval \"$(aws configure export-credentials --format env)\"`"
            }
            _ => return Ok(()),
        }))
    }

    /// With a host for each bucket, the library takes an endpoint for that host, and ignores the URL's bucket.
    fn check_bucket(&self, bucket: &str) -> io::Result<()> {
        const HOSTED: &str = "AWS_VIRTUAL_HOSTED_STYLE_REQUEST";
        let is_hosted =
            self.0.get(HOSTED).is_some_and(|set| ["1", "true", "on", "yes", "y"].contains(&&*set.to_lowercase()));
        let is_its_own =
            |url: reqwest::Url| format!("{}.", url.host_str().unwrap_or_default()).starts_with(&format!("{bucket}."));
        if is_hosted && self.endpoint().is_some_and(|endpoint| !endpoint.parse().is_ok_and(is_its_own)) {
            let why = format!("with {HOSTED}, the host in AWS_ENDPOINT_URL must start with the bucket's name");
            return Err(io::Error::other(why));
        }
        Ok(())
    }

    fn options(&self, silence: Duration) -> io::Result<ClientOptions> {
        let is_plain = self.server()?.starts_with("http:");
        let options = ClientOptions::new().with_timeout_disabled().with_read_timeout(silence).with_allow_http(is_plain);
        // Loading the system's certificates takes longer than a small job.
        let options = options.with_no_system_certificates(is_plain && self.has("AWS_ACCESS_KEY_ID"));
        let Some(bundle) = self.0.get("AWS_CA_BUNDLE") else { return Ok(options) };
        let certificates =
            std::fs::read(bundle).and_then(|pem| Certificate::from_pem_bundle(&pem).map_err(io::Error::other));
        let certificates = certificates.map_err(|error| io::Error::other(format!("AWS_CA_BUNDLE: {error}")))?;
        Ok(certificates.into_iter().fold(options, ClientOptions::with_root_certificate))
    }
}

/// A client that has not connected yet, and what messages call its server.
pub fn client(bucket: &str, silence: Duration) -> io::Result<(AmazonS3, String)> {
    install_tls();
    let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let variables = Variables(all.filter(|(name, value)| name.starts_with("AWS_") && !value.is_empty()).collect());
    variables.check_credentials()?;
    variables.check_bucket(bucket)?;
    // The waits add up to nine seconds at most.
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(250), max_backoff: Duration::from_millis(1500), base: 3.0 };
    let retry = RetryConfig { backoff, max_retries: 7, retry_timeout: 2 * SILENCE };
    let mut builder = AmazonS3Builder::new().with_client_options(variables.options(silence)?).with_retry(retry);
    // A bulk deletion's failures come inside a successful answer, and would not be retried.
    builder = builder.with_disable_bulk_delete(true);
    for (name, value) in &variables.0 {
        if let Ok(setting) = name.to_ascii_lowercase().parse() {
            builder = builder.with_config(setting, value);
        }
    }
    let client = builder.with_bucket_name(bucket).build().map_err(|error| {
        io::Error::other(format!("the AWS_* variables cannot be used: {}", printable(error.to_string(), 300)))
    })?;
    Ok((client, variables.server()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(set: &[(&str, &str)]) -> Variables {
        Variables(set.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect())
    }

    #[test]
    fn a_server_is_named_without_its_password() {
        let server = |url| variables(&[("AWS_ENDPOINT_URL", url)]).server().map_err(|error| error.to_string());
        assert_eq!(server("http://me:secret@127.0.0.1:9000/x?y"), Ok("http://127.0.0.1:9000".into()));
        assert!(server("me:secret@localhost:9000").is_err_and(|why| !why.contains("secret")));
    }

    #[test]
    fn one_buckets_host_does_not_stand_for_another() {
        let (host, hosted) = (("AWS_ENDPOINT_URL", "https://a.example"), ("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "True"));
        let is_allowed = |set: &[_], bucket| variables(set).check_bucket(bucket).is_ok();
        assert!(is_allowed(&[host, hosted], "a") && is_allowed(&[host], "b") && is_allowed(&[hosted], "b"));
        assert!(is_allowed(&[host, hosted], "a.example") && !is_allowed(&[host, hosted], "b"));
    }

    #[test]
    fn credentials_that_cannot_be_used_are_not_passed_over() {
        assert!(variables(&[("AWS_PROFILE", "work")]).check_credentials().is_err());
        assert!(variables(&[("AWS_ACCESS_KEY_ID", "a")]).check_credentials().is_err());
        let keys = [("AWS_PROFILE", "work"), ("AWS_ACCESS_KEY_ID", "a"), ("AWS_SECRET_ACCESS_KEY", "b")];
        assert!(variables(&keys).check_credentials().is_ok());
    }
}
