//! The file's `salt` section, and the drop-ins that are made from it.

use std::fmt::Write;

use kubewright_model::{Salt, SaltDaemon};

use crate::framework::prelude::*;

pub(super) fn section<'a>(cx: &Context<'a>) -> Outcome<&'a Salt> {
    cx.cluster.salt.as_ref().ok_or_else(|| Failure::new("the cluster file has no salt section"))
}

/// None if the cluster file gives no login to it.
pub(super) fn master_machine<'a>(cx: &Context<'a>) -> Outcome<Option<&'a Machine>> {
    section(cx)?.master.login.as_ref().map(|host| cx.run_cx.machine(&host.name)).transpose()
}

/// Named so that Salt reads it last, and private since settings often hold passwords.
/// A value in JSON is also YAML, and stays what it is.
pub(super) fn drop_in(daemon: SaltDaemon, settings: &BTreeMap<String, Value>) -> File {
    let role = daemon.unit().trim_start_matches("salt-");
    let mut text = String::from("# Managed by kubewright.\n");
    for (key, value) in settings {
        writeln!(text, "{key}: {value}").ok();
    }
    File::new(format!("/etc/salt/{role}.d/zz-kubewright.conf"), text).secret()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_stays_on_its_line_and_keeps_its_type() {
        let settings =
            json!({ "id": "1.30", "grains": { "note": "a\nmaster: b # {{ c }}" }, "ipv6": false });
        let file = drop_in(SaltDaemon::Minion, &serde_json::from_value(settings.clone()).unwrap());
        let text = String::from_utf8(file.content).unwrap();
        assert_eq!(text.lines().count(), 4);
        assert_eq!(serde_saphyr::from_str::<Value>(&text).unwrap(), settings);
    }
}
