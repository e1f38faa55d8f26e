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

/// One of a name service that falls silent is asked twice and then passed over, within the 90 s that a call gets.
const SERVICE_SILENCE_MILLIS: (&str, &str) = ("ipc.client.rpc-timeout.ms", "40000");

/// One whose machine is off is passed over in time for the next.
const CONNECT_MILLIS: (&str, &str) = ("ipc.client.connect.timeout", "4000");

/// A pipeline that loses a DataNode goes on without it if there is no spare, as on a cluster of three.
const GO_ON_WITH_FEWER: (&str, &str) = ("dfs.client.block.write.replace-datanode-on-failure.best-effort", "true");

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

/// A lone NameNode or a name service, and the settings for it.
pub struct Cluster {
    /// The NameNode's address, or the name service.
    pub host: String,
    pub settings: Configuration,
    /// The names of a name service's NameNodes. A lone one has none.
    names: Vec<String>,
}

impl Cluster {
    pub fn find(host: &str) -> io::Result<Self> {
        let settings = Configuration::new(None, None).map_err(unusable)?;
        let (host, is_lone) = name_node(host, &settings)?;
        let names = settings.get(&format!("dfs.ha.namenodes.{host}")).unwrap_or_default().split(',');
        let mut cluster = Self { names: names.map(|name| name.trim().into()).collect(), host, settings };
        cluster.names = cluster.names.iter().filter(|name| cluster.address(name).is_some()).cloned().collect();
        if !is_lone && cluster.names.is_empty() {
            return Err(unusable(format_args!("no dfs.namenode.rpc-address belongs to {}", cluster.host)));
        }
        Ok(cluster)
    }

    fn address(&self, name: &str) -> Option<&str> {
        self.settings.get(&format!("dfs.namenode.rpc-address.{}.{name}", self.host)).map(str::trim)
    }

    /// Those of all its NameNodes.
    pub fn addresses(&self) -> Vec<String> {
        match &self.names[..] {
            [] => vec![self.host.clone()],
            names => names.iter().filter_map(|name| self.address(name)).map(String::from).collect(),
        }
    }

    /// For each NameNode, a client that asks it before the others. None has connected yet.
    pub fn clients(&self) -> io::Result<Vec<Client>> {
        if self.names.is_empty() {
            return Ok(vec![self.client(&LONE_RETRIES, Vec::new())?]);
        }
        let starting_at = |first| {
            let (host, names) = (&self.host, [&self.names[first..], &self.names[..first]].concat());
            let order = vec![
                (format!("dfs.ha.namenodes.{host}"), names.join(",")),
                (format!("dfs.client.failover.random.order.{host}"), "false".into()),
            ];
            self.client(&[SERVICE_SILENCE_MILLIS], order)
        };
        (0..self.names.len()).map(starting_at).collect()
    }

    /// The user's settings go before `defaults`, and `fixed` before both.
    fn client(&self, defaults: &[(&str, &str)], fixed: Vec<(String, String)>) -> io::Result<Client> {
        let defaults = defaults
            .iter()
            .chain([&CONNECT_MILLIS, &GO_ON_WITH_FEWER])
            .filter(|(name, _)| self.settings.get(name).is_none());
        let settings = defaults.map(|&(name, value)| (name.into(), value.into())).chain(fixed);
        let builder = ClientBuilder::new().with_url(format!("hdfs://{}", self.host)).with_config(settings);
        builder.with_io_runtime(RUNTIME.handle().clone()).build().map_err(unusable)
    }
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
