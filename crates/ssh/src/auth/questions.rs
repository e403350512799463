//! What a server has asked by keyboard-interactive so far.

use secrecy::SecretString;

#[derive(Default)]
pub(super) struct Questions {
    /// The server offers the method but asks nothing.
    pub useless: bool,
    pub refusals: usize,
    /// Answers by prompt, kept until the server has judged them: the connection may have expired
    /// while they were typed.
    pub unjudged: Vec<(String, SecretString)>,
}
