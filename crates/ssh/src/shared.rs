//! State that concurrent logins share.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

/// Values by name, each made on first use.
pub(crate) struct Registry<T>(Mutex<HashMap<String, Arc<T>>>);

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Default> Registry<T> {
    pub fn get(&self, name: &str) -> Arc<T> {
        self.0.lock().entry(name.to_owned()).or_default().clone()
    }
}
