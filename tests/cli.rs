//! The real binary, in cases that need no node.

use std::process::{Command, Stdio};

use anyhow::Result;

/// Every address is on loopback, in case a mistake let the file through.
const BAD_FILE: &str = r#"apiVersion: kubewright/v1
kind: Cluster
name: lab
kubernetes:
  version: "1.12.0"
ssh:
  usr: root
  port: 1
nodes:
  - { name: master1, address: 127.0.0.11, role: control-plane }
  - { name: master1, address: 127.0.0.12, role: worker }
  - { name: worker1, address: 127.0.0.21, role: minion }
network:
  podSubnet: 10.244.0.0/99
"#;

/// Each mistake's line, and a word that its message must have.
const MISTAKES: [(u32, &str); 5] =
    [(5, "1.30"), (7, "user"), (11, "master1"), (12, "minion"), (14, "podSubnet")];

#[test]
fn a_bad_file_gets_every_error_with_its_line() -> Result<()> {
    for verb in
        [&["validate"][..], &["plan"], &["apply", "--yes"], &["status"], &["reset", "--yes"]]
    {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("cluster.yaml"), BAD_FILE)?;
        let output = Command::new(env!("CARGO_BIN_EXE_kubewright"))
            .args(verb)
            .current_dir(folder.path())
            .env("HOME", folder.path())
            .stdin(Stdio::null())
            .output()?;
        let said = String::from_utf8(output.stderr)?;
        assert_eq!(output.status.code(), Some(2), "{verb:?} said:\n{said}");
        for (line, word) in MISTAKES {
            let places = [format!("line {line}:"), format!("cluster.yaml:{line}:")];
            let is_named = |message: &str| {
                message.contains(word) && places.iter().any(|place| message.contains(place))
            };
            assert!(
                said.lines().any(is_named),
                "{verb:?} names no `{word}` on line {line}:\n{said}"
            );
        }
        assert_eq!(String::from_utf8(output.stdout)?, "", "{verb:?} printed data");
        assert_eq!(std::fs::read_dir(folder.path())?.count(), 1, "{verb:?} made files");
    }
    Ok(())
}
