//! Keyboard-interactive logins, where the server asks and we answer.

use russh::client::{AuthResult, KeyboardInteractiveAuthResponse as Response, Prompt};
use secrecy::{ExposeSecret, SecretString};

use super::{Answer, Progress};
use crate::{Error, SecretKind, SecretRequest, prompt::printable, transport::Link};

const REFUSALS_ALLOWED: usize = 2;
const ROUNDS_ALLOWED: usize = 16;

impl Progress<'_> {
    pub(super) async fn answer_questions(&mut self, link: &mut Link) -> Result<Answer, Error> {
        if self.questions.refusals >= REFUSALS_ALLOWED {
            return Err(self.failed("the answers were refused. Check the password and code".into()));
        }
        let mut replay = std::mem::take(&mut self.questions.unjudged);
        let mut gave_password = false;
        let user = &self.dialer.hop.user;
        let mut response = link.handle.authenticate_keyboard_interactive_start(user, None).await;
        for _ in 0..ROUNDS_ALLOWED {
            let (instructions, prompts) = match response {
                Ok(Response::InfoRequest { instructions, prompts, .. }) => (instructions, prompts),
                verdict => return Ok(self.conclude(verdict.ok(), link, gave_password)),
            };
            let mut answers = Vec::new();
            for prompt in prompts {
                let answer = match classify(&prompt) {
                    Asked::NewPassword => {
                        let reason = "the password has expired. Log in once with ssh to change it";
                        return Err(self.failed(reason.into()));
                    }
                    Asked::Password if !gave_password => {
                        gave_password = true;
                        self.next_password().await?
                    }
                    _ => self.challenge(&instructions, prompt, &mut replay).await?,
                };
                answers.push(answer.expose_secret().to_owned());
            }
            response = link.handle.authenticate_keyboard_interactive_respond(answers).await;
        }
        Err(self.failed("the server does not stop asking questions. Read its log".into()))
    }

    async fn challenge(
        &mut self,
        instructions: &str,
        prompt: Prompt,
        replay: &mut Vec<(String, SecretString)>,
    ) -> Result<SecretString, Error> {
        let (kind, subject) = (SecretKind::Challenge, self.dialer.hop.subject());
        let answer = match replay.iter().position(|(asked, _)| *asked == prompt.prompt) {
            Some(index) => replay.remove(index).1,
            None => {
                self.waited = true;
                let request = SecretRequest {
                    kind,
                    subject: subject.clone(),
                    prompt: printable(&format!("{instructions} {}", prompt.prompt)),
                    echo: prompt.echo,
                    retry: self.questions.refusals > 0,
                };
                let answer = self.dialer.asker.secret(request).await;
                answer.ok_or(Error::SecretNeeded { kind, subject })?
            }
        };
        self.questions.unjudged.push((prompt.prompt, answer.clone()));
        Ok(answer)
    }

    fn conclude(&mut self, verdict: Option<Response>, link: &Link, gave_password: bool) -> Answer {
        let result = verdict.and_then(|verdict| match verdict {
            Response::Success => Some(AuthResult::Success),
            Response::Failure { remaining_methods, partial_success } => {
                Some(AuthResult::Failure { remaining_methods, partial_success })
            }
            Response::InfoRequest { .. } => None,
        });
        let answer = Answer::of(result, link);
        let challenged = !self.questions.unjudged.is_empty();
        match answer {
            Answer::Lost => return answer,
            Answer::Refused(_) if challenged => {
                self.questions.refusals += 1;
                self.passwords.doubted();
            }
            Answer::Refused(_) if !gave_password => self.questions.useless = true,
            _ if gave_password => self.judge_password(&answer),
            _ => {}
        }
        self.questions.unjudged.clear();
        answer
    }
}

#[derive(Debug, PartialEq, Eq)]
enum Asked {
    Password,
    NewPassword,
    Other,
}

fn classify(prompt: &Prompt) -> Asked {
    let text = prompt.prompt.to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| text.contains(word));
    if prompt.echo || !mentions(&["password", "密码"]) {
        Asked::Other
    } else if mentions(&["new password", "current password", "(current)"]) {
        Asked::NewPassword
    } else if mentions(&["one-time", "one time", "otp", "token", " code", "动态"]) {
        Asked::Other
    } else {
        Asked::Password
    }
}
