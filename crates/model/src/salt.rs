//! Salt: what the cluster file asks for, and what the doctor can look at and mend.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Salt {}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SaltProbe {}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "salt", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum SaltAction {}

impl SaltAction {
    pub fn commands(&self) -> Vec<String> {
        match *self {}
    }
}
