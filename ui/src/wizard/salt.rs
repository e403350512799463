//! The Salt page, which is there only for those who ask for it.

use std::collections::BTreeMap;

use kubewright_config::{Draft, SaltDraft};
use kubewright_model::DEFAULT_SALT_PORT;
use serde_json::Value;

use super::{
    kinds::{Kind, SaltField},
    state::{SaltAnswers, WizardState},
};
use crate::context::Context;

const YES: &str = "yes";

impl SaltAnswers {
    pub fn of(Draft { salt, .. }: &Draft) -> Self {
        let word = |on: bool| if on { YES } else { "" }.to_owned();
        Self {
            wanted: word(*salt != SaltDraft::default()),
            install: word(salt.master.install),
            grains: pairs(&salt.grains),
            settings: pairs(&salt.settings),
            set_aside: SaltDraft::default(),
        }
    }

    pub fn is_wanted(&self) -> bool {
        !self.wanted.is_empty()
    }
}

fn typed_value(text: &str) -> Value {
    let exact = |value: &Value| {
        (value.is_boolean() || value.is_i64()) && format!("{value}").as_str() == text
    };
    text.parse().ok().filter(exact).unwrap_or_else(|| text.into())
}

/// None for a value that would not read back from one line; the wizard leaves those as they are.
fn as_typed(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let fits = !text.contains(|c: char| ",，".contains(c) || c.is_control());
    (fits && typed_value(text.trim()) == *value).then_some(text)
}

fn pairs(map: &BTreeMap<String, Value>) -> String {
    let pairs = map.iter().filter_map(|(key, value)| Some(format!("{key}={}", as_typed(value)?)));
    pairs.collect::<Vec<_>>().join(", ")
}

fn set_pairs(map: &mut BTreeMap<String, Value>, text: &str) {
    map.retain(|_, value| as_typed(value).is_none());
    for pair in text.split([',', '，']).filter(|pair| !pair.trim().is_empty()) {
        let (key, value) = pair.split_once(['=', ':']).unwrap_or((pair, ""));
        map.insert(key.trim().to_owned(), typed_value(value.trim()));
    }
}

macro_rules! place {
    ($field:expr, $($state:tt)+) => {
        match $field {
            SaltField::Wanted => $($state)+.salt.wanted,
            SaltField::Master => $($state)+.draft.salt.master.address,
            SaltField::Port => $($state)+.draft.salt.master.port,
            SaltField::Access => $($state)+.draft.salt.master.access,
            SaltField::User => $($state)+.draft.salt.master.ssh.user,
            SaltField::Fingerprint => $($state)+.draft.salt.master.fingerprint,
            SaltField::Install => $($state)+.salt.install,
            SaltField::MinionId => $($state)+.draft.salt.minion_id,
            SaltField::Grains => $($state)+.salt.grains,
            SaltField::Settings => $($state)+.salt.settings,
        }
    };
}

impl SaltField {
    pub fn on_page(state: &WizardState) -> Vec<Self> {
        use SaltField::*;
        let master = &state.draft.salt.master;
        let is_asked = |field: &Self| {
            let is_idle = master.access == "none" && matches!(field, User | Install);
            !is_idle || !field.get(state).is_empty()
        };
        let all = [Master, Port, Access, User, Fingerprint, Install, MinionId, Grains, Settings];
        all.into_iter().filter(is_asked).collect()
    }

    pub fn get(self, state: &WizardState) -> &String {
        place!(self, &state)
    }

    pub fn get_mut(self, state: &mut WizardState) -> &mut String {
        place!(self, &mut state)
    }

    /// Carries a new answer over to the draft.
    pub fn changed(self, state: &mut WizardState) {
        let (answers, salt) = (&mut state.salt, &mut state.draft.salt);
        match self {
            Self::Wanted => std::mem::swap(salt, &mut answers.set_aside),
            Self::Install => salt.master.install = !answers.install.is_empty(),
            Self::Grains => set_pairs(&mut salt.grains, &answers.grains),
            Self::Settings => set_pairs(&mut salt.settings, &answers.settings),
            _ => {}
        }
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Wanted => "",
            Self::Master => "salt.master.address",
            Self::Port => "salt.master.port",
            Self::Access => "salt.master.access",
            Self::User => "salt.master.ssh",
            Self::Fingerprint => "salt.master.fingerprint",
            Self::Install => "salt.master.install",
            Self::MinionId => "salt.minionId",
            Self::Grains => "salt.grains",
            Self::Settings => "salt.settings",
        }
    }

    pub fn kind(self) -> Kind {
        let choice = |words: &[&str]| Kind::Choice(words.iter().map(|&word| word.into()).collect());
        match self {
            Self::Wanted | Self::Install => choice(&["", YES]),
            Self::Access => choice(&["", "none"]),
            Self::MinionId => choice(&["", "address", "own"]),
            _ => Kind::Text,
        }
    }

    pub fn label(self, cx: &Context) -> &'static str {
        match self {
            Self::Wanted => cx.t("Salt minions", "Salt minion"),
            Self::Master => "Salt master",
            Self::Port => cx.t("Port", "端口"),
            Self::Access => cx.t("Access to it", "访问方式"),
            Self::User => cx.t("SSH user", "SSH 用户"),
            Self::Fingerprint => cx.t("Its fingerprint", "密钥指纹"),
            Self::Install => cx.t("Install it too", "安装 master"),
            Self::MinionId => cx.t("Minion id", "Minion ID"),
            Self::Grains => "Grains",
            Self::Settings => cx.t("More settings", "其他设置"),
        }
    }

    pub fn default(self, state: &WizardState, cx: &Context) -> String {
        let text = match self {
            Self::Wanted | Self::Install => "no",
            Self::Master => cx.t("an address, or a node's name", "地址或节点名称"),
            Self::Port => return DEFAULT_SALT_PORT.to_string(),
            Self::Access => "ssh",
            Self::User => cx.t("as for the nodes", "与各节点相同"),
            Self::Fingerprint if state.draft.salt.master.access == "none" => {
                cx.t("required", "必填")
            }
            Self::Fingerprint => cx.t("read from the master", "从 master 读取"),
            Self::MinionId => "name",
            Self::Grains => cx.t("only role and cluster", "仅 role 和 cluster"),
            Self::Settings => cx.t("none", "无"),
        };
        text.to_owned()
    }

    pub fn help(self, cx: &Context) -> &'static str {
        match self {
            Self::Wanted => cx.t(
                "Choose yes to enrol the nodes with a Salt master. That adds a page.",
                "选择 yes 可将节点注册到 Salt master，随后会多出一页。",
            ),
            Self::Master => cx.t("Where the minions connect.", "各 minion 连接的目标。"),
            Self::Port => cx.t("The port on which minions sign in.", "minion 登录所用的端口。"),
            Self::Access => cx.t(
                "ssh: keys are compared and accepted for you. none: you get the commands.",
                "ssh：自动核对并接受密钥。none：只显示需要执行的命令。",
            ),
            Self::User => {
                cx.t("Only if the master has a different user.", "仅在 master 的用户不同时填写。")
            }
            Self::Fingerprint => cx.t(
                "Of master.pub, from `salt-key -F master`. Minions trust no other key.",
                "master.pub 的指纹，见 `salt-key -F master`。minion 只信任这把密钥。",
            ),
            Self::Install => cx.t(
                "Installs and starts salt-master there. The cluster file has more keys for it.",
                "在该机器上安装并启动 salt-master。更多选项可在集群文件中设置。",
            ),
            Self::MinionId => cx.t(
                "The node's name, its address, or the id that its minion already has (own).",
                "节点名称（name）、地址（address），或 minion 现有的 ID（own）。",
            ),
            Self::Grains => cx.t("For example: region=north, rack=4", "例如：region=north, rack=4"),
            Self::Settings => cx.t(
                "By Salt's own names, for example: log_level=info, ipv6=false",
                "使用 Salt 自己的配置名，例如：log_level=info, ipv6=false",
            ),
        }
    }
}
