//! An operation as it is typed, and as a screen names it.

use std::path::Path;

use kubewright_model::{Operation, OperationOptions};

use crate::context::Context;

/// What follows `kubewright` to run it again.
pub fn command_words(operation: Operation, options: &OperationOptions) -> String {
    let mut words = vec![operation.to_string()];
    words.extend(options.nodes.iter().map(|name| shell_word(name.as_ref())));
    let flag = if operation == Operation::Backup { "--output " } else { "" };
    words.extend(options.backup.iter().map(|path| format!("{flag}{}", shell_word(path))));
    words.extend(options.all.then(|| "--all".to_owned()));
    words.extend(options.gone.iter().map(|name| match operation {
        Operation::RemoveNode => "--gone".to_owned(),
        _ => format!("--gone={}", shell_word(name.as_ref())),
    }));
    words.extend(options.identities.iter().map(|path| format!("--identity {}", shell_word(path))));
    words.extend(options.batch.filter(|batch| *batch > 1).map(|batch| format!("--batch={batch}")));
    words.extend(options.drain_timeout.map(|seconds| format!("--drain-timeout={seconds}")));
    words.extend(options.force_drain.then(|| "--force-drain".to_owned()));
    words.join(" ")
}

/// `path` as it must be typed into a shell.
pub fn shell_word(path: &Path) -> String {
    let text = path.display().to_string();
    if text.chars().all(|c| c.is_alphanumeric() || "/._-+@:".contains(c)) {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// Comes before the cluster's name.
pub fn heading(operation: Operation, cx: &Context) -> &'static str {
    match operation {
        Operation::Reset => cx.t("reset ", "重置 "),
        Operation::RemoveNode => cx.t("remove a node from ", "移除节点 "),
        Operation::Upgrade => cx.t("upgrade ", "升级 "),
        Operation::RenewCerts => cx.t("renew certificates of ", "续期证书 "),
        Operation::Backup => cx.t("back up ", "备份 "),
        Operation::Restore => cx.t("restore ", "恢复 "),
        _ => cx.t("build ", "构建 "),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reset_of_one_node_is_never_offered_as_a_reset_of_all() {
        let options =
            OperationOptions { nodes: vec!["worker1".into()], ..OperationOptions::default() };
        assert_eq!(command_words(Operation::Reset, &options), "reset worker1");
        let options = OperationOptions {
            backup: Some("a b.tgz".into()),
            gone: vec!["m1".into()],
            ..OperationOptions::default()
        };
        assert_eq!(command_words(Operation::Restore, &options), "restore 'a b.tgz' --gone=m1");
    }
}
