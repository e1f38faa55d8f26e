//! Asking whether a file is closed. The library has no such call, so it takes a connection of its own.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::select_ok;
use hadoop_native::HadoopError;
use hadoop_native::config::Configuration;
use hadoop_native::rpc::{RpcCallError, RpcConnection, RpcConnectionSettings};
use hadoop_native::security::KerberosServerPrincipal;
use prost::Message;
use tokio::sync::Mutex;

use super::settings::Cluster;
use crate::storage::runtime::RUNTIME;

/// A cluster's NameNodes, none of which is connected to until it is asked.
pub struct NameNodes {
    settings: Configuration,
    /// What a token for all of them is called.
    service: String,
    each: Vec<NameNode>,
}

struct NameNode {
    address: String,
    connection: Mutex<Option<Arc<RpcConnection<()>>>>,
}

impl NameNodes {
    pub fn new(cluster: &Cluster) -> Self {
        let each = cluster.addresses().into_iter().map(|address| NameNode { address, connection: Mutex::default() });
        Self { settings: cluster.settings.clone(), service: format!("ha-hdfs:{}", cluster.host), each: each.collect() }
    }

    /// Who a NameNode must prove to be under Kerberos.
    fn principal(&self) -> KerberosServerPrincipal {
        let setting = |name| self.settings.get(name).map(str::trim).filter(|value| !value.is_empty());
        match setting("dfs.namenode.kerberos.principal") {
            Some(principal) => KerberosServerPrincipal::Configured(principal.into()),
            None => KerberosServerPrincipal::Pattern(
                setting("dfs.namenode.kerberos.principal.pattern").unwrap_or("*").into(),
            ),
        }
    }

    async fn connection(&self, node: &NameNode) -> Result<Arc<RpcConnection<()>>, HadoopError> {
        let mut kept = node.connection.lock().await;
        if let Some(connection) = kept.clone().filter(|connection| connection.is_alive()) {
            return Ok(connection);
        }
        let options = RpcConnectionSettings {
            protocol: "org.apache.hadoop.hdfs.protocol.ClientProtocol",
            token_kind: "HDFS_DELEGATION_TOKEN",
            token_service: &self.service,
            token_service_aliases: &[self.settings.token_service(&node.address), node.address.clone()],
            server_principal: Some(self.principal()),
            effective_user: None,
            auth: None,
            token: None,
        };
        let connection = RpcConnection::connect(&node.address, options, None, &self.settings, RUNTIME.handle()).await?;
        Ok(Arc::clone(kept.insert(Arc::new(connection))))
    }

    async fn ask(&self, node: &NameNode, request: &[u8]) -> Result<bool, HadoopError> {
        let answer = match self.connection(node).await?.call("isFileClosed", request).await {
            // A NameNode hangs up on an idle connection, and may do so just as it is used.
            Err(error) if error.can_retry_after_disconnect(true) => {
                *node.connection.lock().await = None;
                self.connection(node).await?.call("isFileClosed", request).await
            }
            answer => answer,
        };
        Ok(bool::decode_length_delimited(answer.map_err(RpcCallError::into_error)?)?)
    }

    /// Only the active one answers. The request and the answer each have one field, so they are
    /// encoded as protobuf's wrappers of a string and a bool are.
    pub async fn is_closed(&self, path: &String) -> hdfs_native::Result<bool> {
        let request = path.encode_length_delimited_to_vec();
        Ok(select_ok(self.each.iter().map(|node| self.ask(node, &request).boxed())).await?.0)
    }
}
