//! Phase `salt`: enrolling every node as a minion. Also the remedies for any minion or master.

mod key;
mod master;
mod master_id;
mod minion;
mod ping;
mod remedy;
mod settings;

use kubewright_model::Phase;
pub(crate) use master_id::MasterId;
pub(crate) use remedy::perform;

use crate::framework::table::{On::WithSalt, Row, Wait::*, row};

#[rustfmt::skip]
pub(crate) fn rows() -> Vec<Row> {
    vec![
        row(Phase::Salt, "salt-master", WithSalt, master::Master, &[Own("pod-routes")]),
        row(Phase::Salt, "salt-minion", WithSalt, minion::Minion, &[Own("salt-master"), AfterAll("salt-master")]),
        row(Phase::Salt, "salt-key",    WithSalt, key::Key,       &[Own("salt-minion")]),
        row(Phase::Salt, "salt-ping",   WithSalt, ping::Ping,     &[Own("salt-key")]),
    ]
}
