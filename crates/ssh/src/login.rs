//! What is known of a login that has succeeded.

use std::{net::IpAddr, path::PathBuf, time::Duration};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub user: String,
    /// After the SSH configuration was applied, like the user and the port.
    pub host: String,
    pub port: u16,
    /// `SHA256:...`
    pub host_key: String,
    pub method: LoginMethod,
    /// Through a ProxyJump or a ProxyCommand.
    pub via_bastion: bool,
    /// The address on which the machine took the connection.
    pub server_address: Option<IpAddr>,
    pub round_trip: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LoginMethod {
    Key {
        /// `None` for a key that only the agent holds.
        path: Option<PathBuf>,
        public: String,
        certificate: bool,
    },
    Password,
}
