//! The CAs by which each cluster file knows its cluster, since a name does not tell two clusters apart.

use std::{collections::BTreeMap, fs, io, path::PathBuf};

use kubewright_model::{Failure, failure};
use kubewright_steps::save_private;

use super::Store;

/// By the name of the cluster file. The newest CA is last.
type Pins = BTreeMap<String, Vec<String>>;

impl Store {
    fn pins_file(&self, cluster: &str) -> PathBuf {
        self.folder.join(format!("{cluster}.identity.json"))
    }

    fn file_name(&self) -> String {
        self.cluster_file.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn pins(&self, cluster: &str) -> Result<Pins, Failure> {
        let path = self.pins_file(cluster);
        let pins = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Pins::new()),
            read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
        };
        pins.map_err(|error| {
            let path = path.display();
            failure!("cannot read {path}: {error}. Check the file's addresses, then delete it")
        })
    }

    /// A file that has not been used yet is taken for a copy of those that name the same cluster.
    pub fn known_cas(&self, cluster: &str) -> Result<Vec<String>, Failure> {
        let mut pins = self.pins(cluster)?;
        Ok(pins.remove(&self.file_name()).unwrap_or_else(|| pins.into_values().flatten().collect()))
    }

    pub fn set_known_cas(&self, cluster: &str, cas: Vec<String>) -> Result<(), Failure> {
        let mut pins = self.pins(cluster)?;
        pins.insert(self.file_name(), cas);
        save_private(
            &self.pins_file(cluster),
            format!("{:#}\n", serde_json::json!(pins)).as_bytes(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_a_file_means_the_same_cluster_until_it_has_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let open = |name| Store::open(&folder.path().join(name)).unwrap();
        let (first, copy) = (open("a.yaml"), open("b.yaml"));
        first.set_known_cas("lab", vec!["one".into()]).unwrap();
        assert_eq!(copy.known_cas("lab").unwrap(), ["one"]);
        assert!(copy.known_cas("other").unwrap().is_empty());
        copy.set_known_cas("lab", Vec::new()).unwrap();
        assert!(copy.known_cas("lab").unwrap().is_empty());
        assert_eq!(first.known_cas("lab").unwrap(), ["one"]);
        fs::write(first.pins_file("lab"), "{").unwrap();
        assert!(first.known_cas("lab").is_err());
    }
}
