//! Reads kubeadm's configuration out of an etcd snapshot, without an etcd to run on it.

use std::{
    fs::File,
    io::{self, Read, Seek},
};

use memchr::memmem;
use serde_json::Value;

const CHUNK: u64 = 8 << 20;
/// etcd takes no larger value.
const LARGEST_RECORD: usize = 2 << 20;

pub(crate) const CLUSTER: (&str, &str) = ("kubeadm-config", "ClusterConfiguration");
pub(crate) const KUBELET: (&str, &str) = ("kubelet-config", "kubelet");
pub(crate) const PROXY: (&str, &str) = ("kube-proxy", "config.conf");

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let end = bytes.iter().take(10).position(|byte| *byte < 0x80)?;
    let digits = bytes.split_off(..=end)?;
    Some(digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}

/// The protobuf field that starts with the byte `tag`: its number, or the length of its bytes.
fn field(tag: u8, bytes: &mut &[u8]) -> Option<u64> {
    *bytes = bytes.strip_prefix(&[tag])?;
    varint(bytes)
}

fn sized<'a>(tag: u8, bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(field(tag, bytes)?).ok()?;
    bytes.split_off(..length)
}

/// Field 1 of a message, which is how both a record and an entry of a map begin.
fn keyed(key: &str) -> Vec<u8> {
    [&[0x0a, key.len() as u8], key.as_bytes()].concat()
}

/// `record` is etcd's KeyValue from after its key. Gives its revision, and one entry of its ConfigMap.
fn entry<'a>(mut record: &'a [u8], key: &str) -> Option<(u64, &'a [u8])> {
    let [_, revision, _] = [0x10, 0x18, 0x20].map(|tag| field(tag, &mut record));
    let (value, key) = (sized(0x2a, &mut record)?, keyed(key));
    let mut starts = memmem::find_iter(value, &key);
    Some((revision?, starts.find_map(|at| sized(0x12, &mut &value[at + key.len()..]))?))
}

/// The newest version of a YAML entry of a ConfigMap in kube-system. None if ConfigMaps are encrypted.
pub(crate) fn document(mut snapshot: &File, (map, key): (&str, &str)) -> io::Result<Option<Value>> {
    let name = keyed(&format!("/registry/configmaps/kube-system/{map}"));
    let (mut window, mut newest) = (Vec::new(), None::<(u64, Vec<u8>)>);
    snapshot.rewind()?;
    while snapshot.take(CHUNK).read_to_end(&mut window)? > 0 {
        let records = memmem::find_iter(&window, &name).map(|at| &window[at + name.len()..]);
        let found = records.filter_map(|record| entry(record, key)).max();
        newest = newest.max(found.map(|(revision, text)| (revision, text.to_vec())));
        window.drain(..window.len().saturating_sub(LARGEST_RECORD));
    }
    Ok(newest.and_then(|(_, text)| serde_saphyr::from_str(str::from_utf8(&text).ok()?).ok()))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn record(revision: u8, yaml: &str) -> Vec<u8> {
        let value =
            [&b"k8s\0"[..], &keyed("kubelet"), &[0x12, yaml.len() as u8], yaml.as_bytes()].concat();
        let numbers = [0x10, 1, 0x18, revision, 1, 0x20, 2, 0x2a, value.len() as u8];
        [&keyed("/registry/configmaps/kube-system/kubelet-config"), &numbers[..], &value].concat()
    }

    #[test]
    fn the_newest_revision_wins_wherever_it_lies() {
        let padding = vec![0; CHUNK as usize - 20];
        let records = [record(0x85, "maxPods: 200"), record(0x84, "maxPods: 110")];
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&[padding, records.concat()].concat()).unwrap();
        assert_eq!(document(&file, KUBELET).unwrap().unwrap()["maxPods"], 200);
        assert_eq!(document(&file, CLUSTER).unwrap(), None);
    }

    #[tokio::test]
    async fn a_real_snapshot_gives_both_documents() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/0.1.0/backup.tar.gz");
        let (scratch, reporter) =
            (tempfile::tempdir().unwrap(), crate::framework::run_context::fixture::reporter());
        let backup =
            crate::phases::backup::Backup::open(path.as_ref(), scratch.path(), &[], &reporter)
                .await
                .unwrap();
        let read = |which| document(&backup.snapshot, which).unwrap().unwrap();
        assert_eq!(read(CLUSTER)["networking"]["podSubnet"], "10.244.0.0/16");
        assert_eq!(read(KUBELET)["cgroupDriver"], "systemd");
    }
}
