//! Makes text from a node fit to show: no secrets, and nothing that a terminal would obey.

use std::{
    cmp::Reverse,
    sync::{Arc, LazyLock},
};

use parking_lot::RwLock;
use regex::Regex;

const HIDDEN: &str = "[hidden]";

fn patterns<const N: usize>(sources: [&str; N]) -> Vec<Regex> {
    sources.into_iter().filter_map(|source| Regex::new(source).ok()).collect()
}

/// Group 1 is kept, and the rest of the match hidden.
static SECRET_SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    patterns([
        r"(\b[a-z0-9]{6}\.)[a-z0-9]{16}\b",
        r"(?i)((?:certificate-?key|key-data|token-secret)[\x22:= ]+)[A-Za-z0-9+/=]{16,}",
        r#"(auth_pass[ \t]+)"[^"\n]*""#,
        r"((?:auth_pass|stats auth|user \S+ (?:insecure-)?password)[ \t]+)\S+",
        r#"(?i)(\b(?:pass|passwd|password|secret|auth|identitytoken)[ \t]*=[ \t]*)(?:"[^"\n]*"|'[^'\n]*'|[^\s,]+)"#,
        r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*PRIVATE KEY-----|\z)",
        r"(\beyJ[\w-]{8,}\.)[\w-]{8,}\.[\w-]{8,}",
        r"(?i)(authorization\W+(?:bearer|basic) )[\w.+/=-]+",
        r"(://[^/\s:@]+:)[^/\s]+(?<at>@)",
    ])
});

/// As `SECRET_SHAPES`, but these also hide ordinary words, as in "cannot read the secret: not found".
static LIKELY_SECRETS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    patterns([
        r#"(?i)((?:pass(?:w(?:or)?d)?|secret|token|api_?key)\\?["']?[ \t]*[=:][ \t]*)(?:\\?"[^"\n]*"|'[^'\n]*'|[^\s,{}]+)"#,
    ])
});

static ESCAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    patterns([r"\x1b\[[0-?]*[ -/]*[@-~]", r"\x1b[\]PX^_][^\x07\x1b]*(?:\x07|\x1b\\)?"])
});

/// Clones share the secrets that any of them has learnt.
#[derive(Clone, Default)]
pub struct Masker {
    secrets: Arc<RwLock<Vec<String>>>,
}

impl Masker {
    /// Hiding a shorter secret would blot out ordinary words, and give it away by where they stood.
    const SHORTEST: usize = 6;

    pub fn learn(&self, secret: &str) {
        let mut secrets = self.secrets.write();
        if secret.len() >= Self::SHORTEST && !secrets.iter().any(|known| known == secret) {
            secrets.push(secret.to_owned());
            // Hiding one that is part of another first would leave the rest of the other in sight.
            secrets.sort_by_key(|known| Reverse(known.len()));
        }
    }

    pub fn mask(&self, text: &str) -> String {
        let secrets = self.secrets.read();
        let known =
            secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, HIDDEN));
        hide(&SECRET_SHAPES, printable(&known))
    }

    /// For text that is to leave the site, where hiding too much is the lesser harm.
    pub fn mask_widely(&self, text: &str) -> String {
        hide(&LIKELY_SECRETS, self.mask(text))
    }
}

fn hide(shapes: &[Regex], text: String) -> String {
    shapes.iter().fold(text, |text, shape| {
        shape.replace_all(&text, format!("${{1}}{HIDDEN}${{at}}")).into_owned()
    })
}

/// `text` without escape sequences, direction overrides or control characters, except newlines and tabs.
pub fn printable(text: &str) -> String {
    let text = ESCAPES
        .iter()
        .fold(text.to_owned(), |text, escape| escape.replace_all(&text, "").into_owned());
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !(c.is_control() || reorders(c))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hides_each_shape_of_secret() {
        for (text, masked) in [
            ("--token abcdef.0123456789abcdef x", "--token abcdef.[hidden] x"),
            ("client-key-data: TFMwdExTMUNSVWRKVGlC", "client-key-data: [hidden]"),
            ("+    auth_pass s3cr3t", "+    auth_pass [hidden]"),
            (
                "//nas/x /x cifs user=me,password=pw,ro 0 0",
                "//nas/x /x cifs user=me,password=[hidden],ro 0 0",
            ),
            ("-  password = \"two words\"", "-  password = [hidden]"),
            ("token eyJhbGciOiJS.eyJhdWQiOlsi.c2lnbmF0dXJl x", "token eyJhbGciOiJS.[hidden] x"),
            ("Authorization: Basic bWU6cHc=", "Authorization: Basic [hidden]"),
            ("auth_pass \"two words\"", "auth_pass [hidden]"),
            ("-  stats auth me:pw", "-  stats auth [hidden]"),
            ("https://me:pw@mirror.example/x", "https://me:[hidden]@mirror.example/x"),
            ("http://me:P@ssw0rd@proxy:3128", "http://me:[hidden]@proxy:3128"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\nAAA\n-----END RSA PRIVATE KEY-----!",
                "-----BEGIN RSA PRIVATE KEY-----[hidden]!",
            ),
        ] {
            assert_eq!(Masker::default().mask(text), masked);
        }
    }

    #[test]
    fn what_leaves_the_site_also_loses_the_values_of_telling_keys() {
        for text in [
            "password: sesame",
            r#"{"password":"open sesame"}"#,
            r#"err="{\"token\":\"sesame\"}""#,
            "{Username:me Password:sesame Auth:}",
            "GET /?access_token=sesame",
        ] {
            assert!(!Masker::default().mask_widely(text).contains("sesame"), "{text}");
        }
        let reference = "password: { env: NAME }";
        assert_eq!(Masker::default().mask_widely(reference), reference);
    }

    #[test]
    fn a_clone_hides_what_another_has_learnt() {
        let masker = Masker::default();
        masker.clone().learn("correct horse");
        assert_eq!(masker.mask("a correct horse!"), "a [hidden]!");
    }

    #[test]
    fn a_secret_that_holds_another_is_hidden_whole() {
        let masker = Masker::default();
        masker.learn("sesame");
        masker.learn("sesame-for-root");
        assert_eq!(masker.mask("sesame-for-root, sesame"), "[hidden], [hidden]");
    }

    #[test]
    fn strips_what_a_terminal_would_obey() {
        assert_eq!(printable("\x1b[31mred\x1b]0;title\x07\r\u{9b}\u{202e} 节点\t"), "red 节点\t");
    }
}
