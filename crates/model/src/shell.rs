//! Text that stays text in a shell.

/// Quotes `word` so that a POSIX shell reads it back as exactly one argument.
pub fn shell_quote(word: impl AsRef<str>) -> String {
    // NUL is the only thing that shlex can refuse, and the SSH layer names that itself.
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.quote(word.as_ref()).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::shell_quote as quote;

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
            let quoted: Vec<String> = words.iter().map(quote).collect();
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
