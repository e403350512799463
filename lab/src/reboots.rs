//! Boots a container again that was told to reboot. By itself it would only stop.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::Result;

use crate::{Lab, Node, lab::options_file};

/// On a node's disk. The unit that `boot.sh` adds makes it on the way to a reboot, and not to a power-off.
const REQUEST: &str = ".lab-reboot";
const POLL: Duration = Duration::from_millis(500);

impl Lab {
    fn finish_reboot(&self, node: Node) -> Result<()> {
        let request = node.root().join(REQUEST);
        // Of two that watch the lab, the one that removes the request boots the node.
        if request.exists() && !node.is_running() && std::fs::remove_file(request).is_ok() {
            self.start(node)?;
        }
        Ok(())
    }

    /// Does `work`, during which nodes come back from their reboots.
    pub fn with_reboots<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            // Dropped when the work ends, also by a panic.
            let (_working, ended) = channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                    for node in self.nodes() {
                        if let Err(error) = self.finish_reboot(node) {
                            eprintln!("lab: {node} did not come back from its reboot: {error:#}");
                        }
                    }
                }
            });
            work()
        })
    }

    /// Lets nodes come back from their reboots for as long as this lab is up.
    pub fn attend(&self) {
        // The next lab writes this file anew.
        let made = || options_file().metadata()?.modified();
        let own = made().ok();
        self.with_reboots(|| {
            while own.is_some() && made().ok() == own {
                std::thread::sleep(POLL);
            }
        });
    }
}
