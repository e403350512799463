//! kubewright turns fresh Linux machines into a highly available kubeadm cluster.

mod cli;
mod session;
mod store;

use clap::Parser;

#[tokio::main]
async fn main() {
    let outcome = cli::run(cli::Arguments::parse()).await;
    // Returning would wait for a thread that may be blocked on an unanswered prompt.
    std::process::exit(outcome.exit_code().into());
}
