//! The doctor against real faults. `cargo lab drill` does the same on a lab that is already up.

use anyhow::Result;
use kubewright_lab::Options;
use kubewright_lab::faults::Drill;

use crate::{build, cluster, scenario};

#[test]
#[ignore = "needs the lab"]
fn each_is_named_first_and_mended() -> Result<()> {
    scenario(Options::default(), |lab| {
        build(lab)?;
        lab.stage("the doctor finds no error in a healthy cluster");
        let drill = Drill::new(lab, env!("CARGO_BIN_EXE_kubewright"))?;
        lab.stage("the faults");
        drill.run(&[])?;
        lab.stage("the cluster is none the worse");
        cluster::wait_until_healthy(lab)
    })
}
