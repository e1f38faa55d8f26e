//! Finding a cluster, as Hadoop's own client would.

use std::io;

use hadoop_native::config::Configuration;
use hdfs_native::{Client, ClientBuilder};

use crate::printable;
use crate::storage::runtime::RUNTIME;

const DEFAULT_PORT: u16 = 8020;

/// A lone NameNode that refuses connections is tried for about eight seconds, and not for minutes.
const LONE_RETRIES: [(&str, &str); 3] = [
    ("dfs.client.failover.max.attempts", "7"),
    ("dfs.client.failover.sleep.base.millis", "100"),
    ("dfs.client.failover.sleep.max.millis", "1800"),
];

fn unusable(why: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("Hadoop's settings cannot be used: {}", printable(why.to_string(), 300)))
}

/// The NameNode or name service that a URL's host stands for, and whether it is a lone NameNode.
fn name_node(host: &str, settings: &Configuration) -> io::Result<(String, bool)> {
    let default = || settings.get("fs.defaultFS").or(settings.get("fs.default.name"))?.trim().strip_prefix("hdfs://");
    let host =
        Some(host).filter(|host| !host.is_empty()).or_else(|| default()?.split('/').next()).ok_or_else(|| {
            io::Error::other(
                "it names no NameNode; add one, or set HADOOP_CONF_DIR to where core-site.xml has fs.defaultFS",
            )
        })?;
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| !port.ends_with(']'));
    Ok(match settings.get(&format!("dfs.namenode.rpc-address.{host}")) {
        _ if has_port => (host.into(), true),
        _ if settings.get(&format!("dfs.ha.namenodes.{host}")).is_some() => (host.into(), false),
        Some(address) => (address.trim().into(), true),
        None => (format!("{host}:{DEFAULT_PORT}"), true),
    })
}

/// A client that has not connected yet, and the host that it is for.
pub fn client(host: &str) -> io::Result<(Client, String)> {
    let settings = Configuration::new(None, None).map_err(unusable)?;
    let (host, is_lone) = name_node(host, &settings)?;
    let retries = LONE_RETRIES.into_iter().filter(|(name, _)| is_lone && settings.get(name).is_none());
    let builder = ClientBuilder::new().with_url(format!("hdfs://{host}")).with_config(retries);
    Ok((builder.with_io_runtime(RUNTIME.handle().clone()).build().map_err(unusable)?, host))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_an_address_a_name_service_or_the_default() {
        let given = [
            ("fs.defaultFS", "hdfs://master/"),
            ("dfs.ha.namenodes.pair", "a,b"),
            ("dfs.namenode.rpc-address.single", "one:9000"),
        ];
        let given = given.map(|(name, value)| (name.into(), value.into())).into();
        let empty = tempfile::tempdir().unwrap();
        let settings = Configuration::new(Some(empty.path().display().to_string()), Some(given)).unwrap();
        for (host, expected) in
            [("", "master:8020"), ("h:1", "h:1"), ("[::1]", "[::1]:8020"), ("pair", "pair"), ("single", "one:9000")]
        {
            assert_eq!(name_node(host, &settings).unwrap(), (expected.into(), host != "pair"));
        }
    }
}
