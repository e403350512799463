/// Quotes `word` so that a POSIX shell reads it back as exactly one argument.
///
/// The quoting adds no backslash, because fish treats one specially even inside single quotes.
pub fn quote(word: &str) -> String {
    let harmless = |c: char| c.is_ascii_alphanumeric() || "_-./:,+@=".contains(c);
    // Bare, `a=b` would be an assignment at the start of a command, and `=b` a path in zsh.
    let assigns = word.contains('=') && !word.starts_with('-');
    if !word.is_empty() && !assigns && word.chars().all(harmless) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r#"'"'"'"#))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::quote;

    #[test]
    fn plain_words_stay_readable() {
        for word in ["kubeadm", "--config=/etc/a.yaml", "192.0.2.1:6443"] {
            assert_eq!(quote(word), word);
        }
        assert_eq!(quote(""), "''");
        assert_eq!(quote("A=b"), "'A=b'");
        assert_eq!(quote("~"), "'~'");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 128,
            rng_seed: RngSeed::Fixed(22),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_shell_reads_back_the_same_words(
            words in prop::collection::vec(
                r#"([ -~\n\t\r]|['"\\$`]|\$\(echo x\)|[^\x00]){0,12}|[a-c=~*{},#-]{0,4}"#,
                1..16,
            ),
            depth in 0..3,
        ) {
            let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
            let mut script = format!(r"printf '%s\0' {}", quoted.join(" "));
            for _ in 0..depth {
                script = format!("sh -c {}", quote(&script));
            }
            let output = Command::new("sh").args(["-c", &script]).output().unwrap();
            let expected: String = words.iter().map(|word| format!("{word}\0")).collect();
            prop_assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
        }
    }
}
