//! Merely streams a file from HDFS or S3 on all cores, and then a local file to HDFS, with the
//! client libraries and no engine. The benchmark takes its time as what the stores cost.
//!
//! Usage: `stream hdfs://HOST:PORT|s3://BUCKET PATH [LOCAL_FILE NEW_PATH]`

// Without it, a sleep of 500 ms would now and then count as what HDFS costs.
#[path = "../../host/src/storage/hdfs/unhurried.rs"]
mod unhurried;

use std::io::Read;

use futures::TryStreamExt;
use hdfs_native::{ClientBuilder, WriteOptions};
use object_store::aws::AmazonS3Builder;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};
use tokio::task::JoinSet;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Gives each core one stretch of `len` bytes.
async fn on_all_cores<F: Future<Output = Result> + Send + 'static>(len: u64, read: impl Fn(u64, u64) -> F) -> Result {
    let cores = std::thread::available_parallelism()?.get() as u64;
    let tasks: JoinSet<_> = (0..cores).map(|core| read(len * core / cores, len * (core + 1) / cores)).collect();
    tasks.join_all().await.into_iter().collect()
}

async fn hdfs(url: &str, path: &str, output: &[String]) -> Result {
    let client = ClientBuilder::new().with_url(url).build()?;
    let file = client.read(path).await?;
    on_all_cores(file.file_length() as u64, |from, to| {
        let packets = file.read_range_stream(from as usize, (to - from) as usize);
        async { Ok(packets.try_for_each(async |_| Ok(())).await?) }
    })
    .await?;
    if let [source, target] = output {
        let (mut source, mut target) =
            (std::fs::File::open(source)?, client.create(target, WriteOptions::default()).await?);
        let mut piece = vec![0; 1 << 20];
        while let len @ 1.. = source.read(&mut piece)? {
            target.write_bytes(bytes::Bytes::copy_from_slice(&piece[..len])).await?;
        }
        unhurried::unhurried(target.close()).await?;
    }
    Ok(())
}

async fn s3(url: &str, path: &str) -> Result {
    mrhost::install_tls();
    // Without these it would ask the cloud's metadata address, or Amazon.
    let (endpoint, key) = (std::env::var("AWS_ENDPOINT_URL")?, std::env::var("AWS_ACCESS_KEY_ID")?);
    let builder = AmazonS3Builder::from_env().with_endpoint(endpoint).with_access_key_id(key);
    let (client, key) = (builder.with_url(url).build()?, object_store::path::Path::parse(path)?);
    on_all_cores(client.head(&key).await?.size, |from, to| {
        let (client, key) = (client.clone(), key.clone());
        async move {
            let answer = client.get_opts(&key, GetOptions::new().with_range(Some(from..to))).await?;
            Ok(answer.into_stream().try_for_each(async |_| Ok(())).await?)
        }
    })
    .await
}

#[tokio::main]
async fn main() -> Result {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [url, path] if url.starts_with("s3:") => s3(url, path).await,
        [url, path, output @ ..] => hdfs(url, path, output).await,
        _ => Err("usage: stream hdfs://HOST:PORT|s3://BUCKET PATH [LOCAL_FILE NEW_PATH]".into()),
    }
}
