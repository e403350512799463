//! Phase `salt`: enrolling every node as a minion. Also the remedies for any minion or master.

mod key;
mod master;
mod master_id;
mod minion;
mod ping;
pub(crate) mod remedy;
mod settings;

use kubewright_model::ids::step::*;
pub(crate) use master_id::MasterId;

use crate::framework::{
    prelude::*,
    table::{On::WithSalt, Wait::*},
};

#[rustfmt::skip]
pub(crate) fn rows() -> Vec<Row> {
    vec![
        row(Phase::Salt, SALT_MASTER, WithSalt, master::Master, &[Own(POD_ROUTES)]),
        row(Phase::Salt, SALT_MINION, WithSalt, minion::Minion, &[Own(SALT_MASTER), AfterAll(SALT_MASTER)]),
        row(Phase::Salt, SALT_KEY,    WithSalt, key::Key,       &[Own(SALT_MINION)]),
        row(Phase::Salt, SALT_PING,   WithSalt, ping::Ping,     &[Own(SALT_KEY)]),
    ]
}
