//! Starts servers on the jump host. `down` ends them with its namespace.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;

use anyhow::Result;

use crate::servers::{Place, mirror, registry};
use crate::{JUMP_ADDRESS, Lab, REGISTRY, Source, paths};

impl Lab {
    pub(crate) fn on_jump<T>(&self, start: impl FnOnce(&Place) -> Result<T>) -> Result<T> {
        let launch = |program: &OsStr| {
            let mut command = self.jump(program);
            // A process group of its own, to outlive a Ctrl-C in the terminal that ran `up`.
            command.process_group(0);
            command
        };
        start(&Place { launch: &launch, files: &paths::state(), logs: &paths::logs() })
    }

    pub(crate) fn start_servers(&self) -> Result<()> {
        let version = &self.options.kubernetes;
        self.on_jump(|place| {
            if self.options.source != Source::Offline {
                registry(place, REGISTRY, version, None)?.detach();
            }
            if self.options.source == Source::Online {
                mirror(place, &format!("{JUMP_ADDRESS}:80"), version)?.detach();
            }
            Ok(())
        })
    }
}
