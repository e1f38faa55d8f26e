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

/// One whose machine is off is passed over in time for the next.
const CONNECT_MILLIS: (&str, &str) = ("ipc.client.connect.timeout", "4000");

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
    let without_port = host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map(|(name, _)| name);
    let name = without_port.unwrap_or(host);
    Ok(match settings.get(&format!("dfs.namenode.rpc-address.{name}")) {
        _ if settings.get(&format!("dfs.ha.namenodes.{name}")).is_some() => (name.into(), false),
        _ if without_port.is_some() => (host.into(), true),
        Some(address) => (address.trim().into(), true),
        None => (format!("{host}:{DEFAULT_PORT}"), true),
    })
}

/// A client that has not connected yet, and the host that it is for.
pub fn client(host: &str) -> io::Result<(Client, String)> {
    let settings = Configuration::new(None, None).map_err(unusable)?;
    let (host, is_lone) = name_node(host, &settings)?;
    let defaults = LONE_RETRIES.into_iter().filter(|_| is_lone).chain([CONNECT_MILLIS]);
    let defaults = defaults.filter(|(name, _)| settings.get(name).is_none());
    let builder = ClientBuilder::new().with_url(format!("hdfs://{host}")).with_config(defaults);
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
        for (host, expected) in [
            ("", "master:8020"),
            ("h:1", "h:1"),
            ("pair:8020", "pair"),
            ("[::1]", "[::1]:8020"),
            ("pair", "pair"),
            ("single", "one:9000"),
        ] {
            assert_eq!(name_node(host, &settings).unwrap(), (expected.into(), expected != "pair"));
        }
    }
}
