//! The marks of unfinished operations. `facts` reads them.

use kubewright_model::{Failure, Unfinished};
use serde_json::json;

use crate::{Machine, Script, files::File};

pub const MARKS: &str = "/var/lib/kubewright/unfinished";

/// Removes the mark with this key.
pub fn unmark_script(key: &str) -> Script {
    Script::command(["rm", "-f", &format!("{MARKS}/{key}.json")])
}

impl Machine {
    pub async fn mark(&self, mark: &Unfinished) -> Result<(), Failure> {
        let path = format!("{MARKS}/{}.json", mark.key());
        self.write_file(&File::new(path, format!("{}\n", json!(mark))).shared()).await
    }
}
