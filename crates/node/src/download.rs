//! Large files, streamed from a node.

use std::io::Write;

use kubewright_ssh::{Stdin, Stream};

use crate::{Machine, Pending, Script, error::jump_host_failure};

impl Machine {
    /// Streams what `script` prints. Whoever calls checks that the content is whole.
    pub fn download<'a>(
        &'a self,
        script: Script,
        into: &'a mut (dyn Write + Send),
    ) -> Pending<'a, ()> {
        Box::pin(async move {
            let (mut written, mut said) = (Ok(()), Vec::new());
            let mut keep = |stream: Stream, bytes: &[u8]| match stream {
                Stream::Stdout if written.is_ok() => written = into.write_all(bytes),
                Stream::Stdout => {}
                Stream::Stderr => said.push(String::from_utf8_lossy(bytes).trim().to_owned()),
            };
            match (self.transport().run(&script, Stdin::None, &mut keep).await?, written) {
                (0, Ok(())) => Ok(()),
                (0, Err(error)) => {
                    Err(jump_host_failure("cannot keep the copy on the jump host", &error))
                }
                (status, _) => Err(script.failure(status, said)),
            }
        })
    }
}
