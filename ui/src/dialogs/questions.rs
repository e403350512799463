//! The session's questions. Those of one kind are shown together and answered in one go.

use kubewright_model::{Answer, Question, SecretKind};

use super::{Confirm, Decision, state::Reply};
use crate::{
    context::Context,
    prelude::*,
    widgets::{
        chrome::{dialog_width, split_bottom},
        input::TextInput,
    },
};

/// Hosts that are contacted together ask within this time of each other.
const GATHER: Duration = Duration::from_millis(400);

struct Asked {
    id: u64,
    node: Option<String>,
    question: Question,
    time: Timestamp,
    /// An answer covers only questions that have been on the screen.
    seen: bool,
}

impl Asked {
    fn is_like(&self, other: &Self) -> bool {
        match (&self.question, &other.question) {
            (Question::HostKey { .. }, Question::HostKey { .. }) => true,
            (
                Question::Secret { secret, subject, .. },
                Question::Secret { secret: other_secret, subject: other_subject, .. },
            ) if secret == other_secret => match secret {
                SecretKind::Challenge => self.id == other.id,
                SecretKind::Passphrase => subject == other_subject,
                _ => subject.split('@').next() == other_subject.split('@').next(),
            },
            _ => self.id == other.id,
        }
    }
}

#[derive(Default)]
pub struct Questions {
    asked: Vec<Asked>,
    secret: TextInput,
    only_first: bool,
    confirm: Option<Confirm>,
    scroll: Scroll,
}

impl Questions {
    pub fn ask(&mut self, id: u64, node: Option<String>, question: Question, cx: &Context) {
        self.asked.push(Asked { id, node, question, time: cx.now, seen: false });
        if self.asked.len() == 1 {
            self.prepare();
        }
    }

    pub fn withdraw(&mut self, id: u64) {
        let Some(index) = self.asked.iter().position(|asked| asked.id == id) else { return };
        let gone = self.asked.remove(index);
        if index == 0 && !self.asked.first().is_some_and(|next| next.is_like(&gone)) {
            self.prepare();
        }
    }

    fn prepare(&mut self) {
        *self = Self { asked: std::mem::take(&mut self.asked), ..Self::default() };
        match self.asked.first().map(|asked| asked.question.clone()) {
            Some(Question::Secret { echo, .. }) => self.secret = TextInput::new("", !echo),
            Some(Question::Confirm { text, risk, type_to_confirm: word }) => {
                self.confirm = Some(Confirm::new(Decision::Proceed { text, risk, word }));
            }
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        self.asked.is_empty()
    }

    pub fn is_ready(&self, cx: &Context) -> bool {
        self.asked.first().is_some_and(|first| {
            first.seen || self.confirm.is_some() || cx.since(first.time) >= GATHER
        })
    }

    pub fn is_seen(&self) -> bool {
        self.asked.first().is_some_and(|first| first.seen)
    }

    pub fn mark_seen(&mut self) {
        let shown: Vec<u64> = self.group().map(|asked| asked.id).collect();
        for asked in &mut self.asked {
            asked.seen = shown.contains(&asked.id);
        }
    }

    fn group(&self) -> impl Iterator<Item = &Asked> {
        let most = if self.only_first { 1 } else { usize::MAX };
        self.asked.iter().filter(|asked| asked.is_like(&self.asked[0])).take(most)
    }

    pub fn on_key(&mut self, key: &Key, cx: &mut Context) {
        let Some(first) = self.asked.first() else { return };
        let answer = match (&mut self.confirm, &first.question, key) {
            (_, _, Key::Esc) => Answer::No,
            (Some(confirm), _, _) => match confirm.on_key(key) {
                Reply::Open => return,
                Reply::Cancelled => Answer::No,
                Reply::Chose(()) => Answer::Yes,
            },
            (_, _, Key::Tab) => return self.only_first = !self.only_first,
            (_, Question::HostKey { .. }, Key::Char('y' | 'Y')) => Answer::Yes,
            (_, Question::HostKey { .. }, Key::Char('n' | 'N')) => Answer::No,
            (_, Question::HostKey { .. }, _) => {
                self.scroll.on_key(key);
                return;
            }
            // Each wrong guess counts towards locking the account.
            (_, _, Key::Enter) if self.secret.value().is_empty() => return,
            (_, _, Key::Enter) => Answer::Secret(self.secret.value().into()),
            _ => {
                self.secret.on_key(key);
                return;
            }
        };
        let ids: Vec<u64> = self.group().filter(|asked| asked.seen).map(|asked| asked.id).collect();
        self.asked.retain(|asked| !ids.contains(&asked.id));
        self.prepare();
        for id in ids {
            cx.send(Command::Answer { id, answer: answer.clone() });
        }
    }

    pub fn hints(&self, cx: &Context) -> Vec<Hint> {
        let mut hints = match (&self.confirm, self.asked.first().map(|first| &first.question)) {
            (Some(confirm), _) => return confirm.hints(cx),
            (_, Some(Question::HostKey { .. })) => {
                vec![("y", cx.t("trust", "信任")), ("n", cx.t("refuse", "拒绝"))]
            }
            _ => vec![("Enter", cx.t("send", "发送")), ("Esc", cx.t("give up", "放弃"))],
        };
        if self.only_first {
            hints.push(("Tab", cx.t("all together", "全部一起")));
        } else if self.group().count() > 1 {
            hints.push(("Tab", cx.t("one at a time", "逐个处理")));
        }
        hints
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, cx: &Context) {
        match (&self.confirm, self.asked.first().map(|first| &first.question)) {
            (Some(confirm), _) => confirm.draw(frame, area, cx),
            (_, Some(Question::HostKey { .. })) => self.draw_host_keys(frame, area, cx),
            (_, Some(Question::Secret { secret, prompt, .. })) => {
                self.draw_secret(frame, area, cx, *secret, prompt);
            }
            _ => {}
        }
    }

    fn draw_host_keys(&self, frame: &mut Frame, area: Rect, cx: &Context) {
        let mut keys = Vec::new();
        for asked in self.group() {
            if let Question::HostKey { host, port, algorithm, fingerprint } = &asked.question {
                let host = if *port == 22 { host.clone() } else { format!("{host}:{port}") };
                keys.push((host, algorithm.trim_start_matches("ssh-"), fingerprint));
            }
        }
        keys.sort();
        let mut prose = Prose::new(dialog_width(area));
        let text = cx.t(
            "This is the first contact. To be sure of a host, compare its fingerprint with what this prints on its console:",
            "这是首次连接。如需核实主机身份，请将指纹与其控制台上此命令的输出比对：",
        );
        prose.add(text, theme::PLAIN);
        let file = keys.first().and_then(|key| key.1.split('-').next()).unwrap_or_default();
        let command = format!("ssh-keygen -lf /etc/ssh/ssh_host_{file}_key.pub");
        prose.item(Span::raw("  "), &command, theme::MUTED);
        prose.gap();
        let width = keys.iter().map(|key| key.0.len()).max().unwrap_or(0) + 1;
        for (host, algorithm, fingerprint) in &keys {
            let text = format!("{fingerprint} {algorithm}");
            if width < 24 {
                prose.item(span(fit(host, width), theme::STRONG), &text, theme::PLAIN);
            } else {
                prose.add(host, theme::STRONG);
                prose.item(Span::raw("  "), &text, theme::PLAIN);
            }
        }
        let title = tr!(
            cx,
            "Trust {}?",
            "信任这 {}？",
            cx.count(keys.len(), "new host key", "个新的主机密钥")
        );
        let panel = Panel::titled(title).border(theme::WARNING);
        let [body, foot] = split_bottom(panel.draw_over(frame, area, prose.height() + 2), 2);
        self.scroll.draw(frame, body, prose.lines);
        let choices = cx.t("[y] trust and remember   [n] refuse", "[y] 信任并记住   [n] 拒绝");
        draw_lines(frame, split_bottom(foot, 1)[1], [span(choices, theme::FOCUS).into()]);
    }

    fn draw_secret(
        &self,
        frame: &mut Frame,
        area: Rect,
        cx: &Context,
        kind: SecretKind,
        prompt: &str,
    ) {
        let (mut subjects, mut refused) = (Vec::new(), false);
        for asked in self.group() {
            if let Question::Secret { subject, retry, .. } = &asked.question {
                subjects.push(subject.as_str());
                refused |= retry;
            }
        }
        subjects.sort_unstable();
        subjects.dedup();
        let title = match kind {
            SecretKind::Password => cx.t("SSH password", "SSH 密码"),
            SecretKind::Sudo => cx.t("Password for sudo", "sudo 密码"),
            SecretKind::Su => cx.t("Password of root", "root 密码"),
            SecretKind::Passphrase => cx.t("Passphrase of the key", "私钥口令"),
            SecretKind::Challenge => cx.t("The server asks", "服务器询问"),
        };
        let mut prose = Prose::new(dialog_width(area));
        prose.item(
            span(cx.t("For ", "用于 "), theme::MUTED),
            &some_of(&subjects, 12),
            theme::PLAIN,
        );
        if kind == SecretKind::Challenge {
            prose.add(prompt, theme::STRONG);
        }
        if refused {
            let text = cx.t("That was not accepted. Try again.", "未被接受，请重试。");
            prose.item(theme::severity(Severity::Error), text, theme::BAD);
        }
        let asker = self.asked.first().and_then(|first| first.node.clone());
        let asker = asker.filter(|_| subjects.len() == 1).unwrap_or_default();
        let panel = Panel::titled(title).corner(span(asker, theme::MUTED)).border(theme::ACCENT);
        let [body, foot] = split_bottom(panel.draw_over(frame, area, prose.height() + 2), 1);
        prose.draw(frame, body);
        self.secret.draw_labelled(frame, foot, theme::POINTER, cx.t("never saved", "不会保存"));
    }
}
