//! Runs the timers' scripts in a temporary folder, against the programs of `commands.sh`.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    process::{Command, Stdio},
};

use sha2::{Digest, Sha256};

use super::units;
use crate::{
    framework::{prelude::*, run_context::fixture},
    phases::backup::archive,
};

const DAY: i64 = 86_400;
const SNAPSHOTS: &str = "/var/lib/kubewright/snapshots";
const API_SERVER: &str = "spec:
  containers:
  - command:
    - --advertise-address=192.0.2.11
    - --secure-port=6443
    - --encryption-provider-config=/etc/a \"key\".yaml
    - --v=4
    image: registry.k8s.io/kube-apiserver:v1.33.4
";

struct Machine(tempfile::TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for file in units::files(&fixture::fresh().0, "master1").unwrap() {
            machine.write(&file.path, &String::from_utf8(file.content).unwrap());
        }
        for (path, text) in [
            ("/etc/kubernetes/manifests/kube-apiserver.yaml", API_SERVER),
            ("/etc/kubernetes/manifests/etcd.yaml", "    - --name=master1\n"),
            ("/etc/kubernetes/pki/ca.crt", "ca"),
            ("/etc/kubernetes/pki/apiserver.crt", "old"),
            ("/etc/kubernetes/admin.conf", ""),
            ("/etc/a \"key\".yaml", "the key"),
            ("/run/kubewright/lock", ""),
            ("/broken", ""),
            ("/free", "900000"),
            ("/lifetime", "3.1536e+07 apiserver false false\n"),
        ] {
            machine.write(path, text);
        }
        fs::write(machine.path("/etcd.db"), [&b"data"[..], &Sha256::digest(b"data")].concat())
            .unwrap();
        fs::create_dir_all(machine.path("/var/lib/kubewright")).unwrap();
        fs::create_dir(machine.path("/bin")).unwrap();
        let commands = concat!(env!("CARGO_MANIFEST_DIR"), "/src/phases/timers/commands.sh");
        for name in
            ["ss", "nsenter", "kubeadm", "kubectl", "systemctl", "df", "date", "sleep", "sync"]
        {
            symlink(commands, machine.path(&format!("/bin/{name}"))).unwrap();
        }
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(&path[1..])
    }

    /// With every path of a node moved into the folder.
    fn write(&self, path: &str, text: &str) {
        let folders = ["/etc/", "/var/lib/", "/run/", "/root/", "/usr/local/lib/"];
        let moved =
            |text: String, folder| text.replace(folder, &self.path(folder).to_string_lossy());
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), folders.into_iter().fold(text.to_owned(), moved)).unwrap();
    }

    /// The calls that it made, or its error.
    fn run(&self, script: &str, arguments: &[&str]) -> Result<String, String> {
        self.write("/calls", "");
        let path = format!("{}:{}", self.path("/bin").display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.arg(self.path(&format!("/usr/local/sbin/kubewright-{script}"))).args(arguments);
        let output = command
            .env("PATH", path)
            .env("ROOT", self.0.path())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        match output.status.success() {
            true => Ok(fs::read_to_string(self.path("/calls")).unwrap()),
            false => Err(String::from_utf8(output.stderr).unwrap()),
        }
    }

    fn snapshot(&self, keep: &str) -> Result<String, String> {
        self.run("snapshot", &["lab", "master1", keep])
    }

    fn snapshots(&self) -> Vec<String> {
        let names = fs::read_dir(self.path(SNAPSHOTS)).unwrap().map(|it| it.unwrap().file_name());
        BTreeSet::from_iter(names.map(|name| name.into_string().unwrap())).into_iter().collect()
    }

    fn expiring_in(seconds: i64) -> Self {
        let machine = Self::new();
        machine.write(
            "/left",
            &format!("9e+06 admin.conf false false\n{seconds} etcd-peer false false\n"),
        );
        machine
    }

    fn renews(&self) -> bool {
        self.run("renew", &[]).unwrap().contains("certs renew")
    }

    #[track_caller]
    fn refuses_to_renew(&self, why: &str) {
        let error = self.run("renew", &[]).unwrap_err();
        assert!(error.contains(why), "{error}");
        assert!(!fs::read_to_string(self.path("/calls")).unwrap().contains("certs renew"));
    }
}

#[test]
fn a_snapshot_is_a_whole_backup_that_only_root_can_read() {
    let machine = Machine::new();
    machine.snapshot("7").unwrap();
    let [name] = &machine.snapshots()[..] else { panic!("{:?}", machine.snapshots()) };
    let path = machine.path(SNAPSHOTS).join(name);
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(&machine.path(SNAPSHOTS))), (0o600, 0o700));
    let backup = archive::read(fs::File::open(path).unwrap(), machine.0.path()).unwrap();
    let manifest = &backup.manifest;
    assert_eq!(manifest.misfits(&fixture::fresh().0), [""; 0]);
    assert_eq!(backup.files[manifest.encryption_config.as_ref().unwrap()], b"the key");
    assert_eq!(backup.files[machine.path("/etc/kubernetes/pki/ca.crt").to_str().unwrap()], b"ca");
    assert_eq!(
        json!(manifest.nodes),
        json!([
            { "name": "master1", "address": "192.0.2.11", "controlPlane": true },
            { "name": "master2", "address": "192.0.2.12", "controlPlane": true },
            { "name": "worker1", "address": null, "controlPlane": false },
        ])
    );
    let flags = json!({ "apiServer": { "extraArgs": [{ "name": "v", "value": "4" }] } });
    assert_eq!(manifest.hand_edits, Some(flags));
}

#[test]
fn no_good_snapshot_goes_for_a_bad_one() {
    let machine = Machine::new();
    machine.snapshot("7").unwrap();
    let folder = machine.path(SNAPSHOTS);
    let good = folder.join(&machine.snapshots()[0]);
    let dated = |day| format!("lab-2001010{day}T000000Z-master1-snapshot.tar.gz");
    fs::copy(&good, folder.join(dated(1))).unwrap();
    fs::rename(&good, folder.join(dated(2))).unwrap();
    fs::write(folder.join(dated(3)), "damaged").unwrap();
    fs::write(folder.join("mine.tar.gz"), "").unwrap();
    let before = machine.snapshots();
    for (path, text, error) in [
        ("/broken", "get health", "etcd has no quorum"),
        ("/broken", "snapshot save", "etcd gave no snapshot: it broke"),
        ("/free", "160000", "no room for a snapshot"),
        ("/etcd.db", "a snapshot that was cut short, and has no hash", "its own checksum"),
    ] {
        let usual = fs::read(machine.path(path)).unwrap();
        machine.write(path, text);
        let said = machine.snapshot("1").unwrap_err();
        assert!(said.contains(error), "{said}");
        assert_eq!(machine.snapshots(), before);
        fs::write(machine.path(path), usual).unwrap();
    }
    machine.snapshot("2").unwrap();
    let mut after = machine.snapshots();
    assert!(!before.contains(&after.remove(2)));
    assert_eq!(after, [dated(2), dated(3), "mine.tar.gz".into()]);
}

#[test]
fn certificates_are_renewed_in_their_last_60_days_and_in_turn() {
    assert!(!Machine::expiring_in(61 * DAY).renews());
    let machine = Machine::expiring_in(59 * DAY);
    let calls = machine.run("renew", &[]).unwrap();
    let order = [
        " txn",
        "health --cluster",
        "192.0.2.12:6443",
        "certs renew",
        "192.0.2.11:6443",
        "lease revoke",
    ];
    assert!(order.map(|call| calls.find(call).unwrap()).is_sorted(), "{calls}");
    assert!(!machine.renews());
}

#[test]
fn short_lived_certificates_are_renewed_halfway() {
    let machine = Machine::expiring_in(DAY);
    machine.write("/lifetime", &format!("{} apiserver false false\n", 30 * DAY));
    assert!(machine.renews() && !machine.renews());
    machine.write("/left", &format!("{} apiserver false false\n", 14 * DAY));
    assert!(machine.renews());
}

#[test]
fn nothing_is_renewed_beside_trouble_or_out_of_turn() {
    for (path, text, why) in [
        ("/broken", "health --cluster", "not all healthy"),
        ("/broken", "192.0.2.12:6443", "the API server at 192.0.2.12 is not ready"),
        ("/broken", "lease grant", "etcd takes no writes"),
        ("/turn", "master2@5", "master2 is still renewing"),
        ("/var/lib/kubewright/unfinished/upgrade.json", "{}", "has not finished (upgrade)"),
        ("/left", "5 apiserver true false", "CA is not on this node"),
    ] {
        let machine = Machine::expiring_in(DAY);
        machine.write(path, text);
        machine.refuses_to_renew(why);
    }
}

#[test]
fn a_run_puts_the_renewal_off_unless_it_asked_for_it() {
    let machine = Machine::expiring_in(DAY);
    let lock = fs::File::open(machine.path("/run/kubewright/lock")).unwrap();
    lock.lock().unwrap();
    assert!(!machine.renews());
    machine.write("/run/kubewright/asked/kubewright-renew", "");
    assert!(machine.renews());
}

#[test]
fn expired_certificates_are_renewed_with_no_help_from_the_cluster() {
    let machine = Machine::expiring_in(-5);
    machine.write("/broken", "nsenter\nkubectl\n");
    assert!(machine.run("renew", &[]).unwrap().contains("certs renew all --config"));
}

#[test]
fn a_renewal_that_was_cut_short_is_finished_by_the_next() {
    let machine = Machine::expiring_in(DAY);
    machine.write("/broken", "192.0.2.11:6443");
    assert!(machine.run("renew", &[]).unwrap_err().contains("has not come back"));
    machine.write("/broken", "");
    assert!(machine.renews() && !machine.renews());
}
