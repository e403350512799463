//! What other programs need to know of this one: `schema`, `completions` and `man`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Arguments, prelude::*};

pub fn schema() -> Ending {
    data(kubewright_config::SCHEMA.trim_end());
    Ok(Outcome::Succeeded)
}

pub fn completions(shell: Shell) -> Ending {
    // The generator panics if it cannot write, as when `head` has gone away.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "kubewright", &mut script);
    data(String::from_utf8_lossy(&script).trim_end());
    Ok(Outcome::Succeeded)
}

pub fn man(folder: &Path) -> Ending {
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .map_err(|error| refuse(format!("cannot write in {}: {error}", folder.display())))?;
    Ok(Outcome::Succeeded)
}
