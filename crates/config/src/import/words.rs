//! The words and punctuation that people use in lists of machines.

use kubewright_model::Role;

const CONTROL_PLANE: &[&str] = &[
    "master",
    "cp",
    "controlplane",
    "control",
    "controller",
    "ctrl",
    "主",
    "主节点",
    "主控",
    "主控节点",
    "控制",
    "控制节点",
    "控制平面",
    "控制面",
    "管理",
    "管理节点",
    "master节点",
];
const WORKER: &[&str] = &[
    "worker",
    "node",
    "workernode",
    "minion",
    "agent",
    "compute",
    "slave",
    "从",
    "从节点",
    "工作",
    "工作节点",
    "计算节点",
    "节点",
    "node节点",
    "worker节点",
];

/// Full-width and typographic characters as their ASCII forms.
pub(super) fn plain(text: &str) -> String {
    let plain = |c: char| match c {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{1a}' => None,
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '。' | '｡' => Some('.'),
        '、' => Some(','),
        '“' | '”' => Some('"'),
        '‘' | '’' => Some('\''),
        '\n' | '\t' => Some(c),
        _ if c.is_whitespace() => Some(' '),
        _ => Some(c),
    };
    text.chars().filter_map(plain).collect()
}

/// Only the letters and digits, in lowercase.
pub(super) fn folded(text: &str) -> String {
    plain(text).to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

/// The role that a word, a heading or a group's name stands for.
pub(crate) fn role_named(text: &str) -> Option<Role> {
    let word = folded(text);
    let word = ["kubernetes", "kube", "k8s"]
        .iter()
        .find_map(|prefix| word.strip_prefix(prefix))
        .unwrap_or(&word);
    let word = word.strip_suffix('s').unwrap_or(word);
    let is = |words: &[&str]| {
        words.contains(&word) || word.strip_suffix("node").is_some_and(|word| words.contains(&word))
    };
    if is(CONTROL_PLANE) { Some(Role::ControlPlane) } else { is(WORKER).then_some(Role::Worker) }
}

/// As [`role_named`], for a cell that may list several, such as `etcd,master`.
pub(super) fn role_listed(text: &str) -> Option<Role> {
    // `kubectl get nodes` shows this for a worker.
    if text == "<none>" {
        return Some(Role::Worker);
    }
    let parts = text
        .split([',', ';', '/', '+', '&', '|', ' '])
        .filter(|part| !part.is_empty() && folded(part) != "etcd");
    role_named(text).or_else(|| {
        let roles: Vec<Role> = parts.map(role_named).collect::<Option<_>>()?;
        roles.iter().copied().find(|role| *role == Role::ControlPlane).or(roles.first().copied())
    })
}

/// What a host's name suggests. `node1` suggests nothing, as whole clusters are named so.
pub(super) fn role_suggested_by(name: &str) -> Option<Role> {
    let name = name.split('.').next().unwrap_or_default().to_lowercase();
    let has_word = |wanted: &[&str]| {
        name.split(|c: char| !c.is_alphabetic()).any(|word| wanted.contains(&word))
    };
    if name.contains("master") || has_word(CONTROL_PLANE) {
        Some(Role::ControlPlane)
    } else {
        (name.contains("worker") || has_word(&["工作节点", "从节点"])).then_some(Role::Worker)
    }
}

/// Plans of addresses list the VIP among the machines.
pub(super) fn is_vip(name: &str) -> bool {
    let name = name.to_lowercase();
    name.split(['-', '_', '.', ' ']).any(|word| word == "vip")
        || ["虚拟ip", "virtualip", "浮动ip"].contains(&folded(&name).as_str())
}
