//! Large files, streamed to a node and checked there.

use std::{path::Path, time::Duration};

use kubewright_model::Failure;
use kubewright_ssh::Stdin;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::Instant,
};

use crate::{Machine, Pending, Script};

const CHUNK: usize = 256 * 1024;
const REPORT_EVERY: Duration = Duration::from_millis(250);

impl Machine {
    /// `destination` appears only once it is whole and has the right checksum.
    pub fn upload<'a>(
        &'a self,
        source: &'a Path,
        sha256: &'a str,
        destination: &'a str,
        on_progress: &'a (dyn Fn(u64) + Send + Sync),
    ) -> Pending<'a, ()> {
        Box::pin(async move {
            let unreadable = |error: std::io::Error| {
                Failure::new(format!("cannot read {}: {error}", source.display()))
            };
            let mut file = tokio::fs::File::open(source).await.map_err(unreadable)?;
            let (reader, mut writer) = tokio::io::duplex(2 * CHUNK);
            let feed = async move {
                let (mut chunk, mut sent, mut reported) = (vec![0; CHUNK], 0, Instant::now());
                loop {
                    let count = file.read(&mut chunk).await.map_err(unreadable)?;
                    // When the node stops reading, its own words say why.
                    if count == 0 || writer.write_all(&chunk[..count]).await.is_err() {
                        on_progress(sent);
                        return Ok(());
                    }
                    sent += count as u64;
                    if reported.elapsed() >= REPORT_EVERY {
                        reported = Instant::now();
                        on_progress(sent);
                    }
                }
            };
            let script =
                Script::new(include_str!("../scripts/receive.sh")).arg(destination).arg(sha256);
            let script = script.named(format!("uploading {}", source.display()));
            tokio::try_join!(
                feed,
                self.run_with_input(&script, Stdin::Stream(Box::new(reader)), &|_| {})
            )
            .map(drop)
        })
    }
}
