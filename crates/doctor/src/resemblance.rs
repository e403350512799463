//! For lines that no sign matches: the causes that share the most rare words with them.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    cause::{Cause, Causes},
    pattern::normalise,
};

/// About two words that few other causes use. Less than that is mostly chance.
const LEAST_SCORE: f32 = 8.0;
/// Any failure may say these.
const COMMON: &str = "all and any are been but can cannot could does err error fail failure fatal for from get \
    has have info its may new node not one please run than that the then this unable use warning was what \
    when whether which while will with you";

/// Likeliest first. `text` is normalised.
pub fn nearest(causes: Causes, text: &str) -> Vec<&'static Cause> {
    let common: BTreeSet<&str> = stems(COMMON).collect();
    let said: BTreeSet<&str> = stems(text).filter(|stem| !common.contains(stem)).collect();
    let in_logs = causes.all().filter(|cause| !cause.signs.is_empty());
    let shared: Vec<_> = in_logs.map(|cause| (cause, shared_words(cause, &said))).collect();
    let rarity = |word: &str| {
        let users = shared.iter().filter(|(_, words)| words.contains_key(word)).count();
        (shared.len() as f32 / users as f32).ln()
    };
    let mut scores: Vec<(f32, &Cause)> = shared
        .iter()
        .map(|(cause, words)| {
            (words.iter().map(|(word, weight)| weight * rarity(word)).sum(), *cause)
        })
        .filter(|(score, _)| *score >= LEAST_SCORE)
        .collect();
    scores.sort_by(|a, b| b.0.total_cmp(&a.0));
    scores.into_iter().map(|(_, cause)| cause).collect()
}

/// Those of `said` that describe the cause, each with its weight: a word of the id counts twice.
fn shared_words<'a>(cause: &Cause, said: &BTreeSet<&'a str>) -> BTreeMap<&'a str, f32> {
    let prose = normalise(&format!("{} {}", cause.meaning, cause.check));
    let terms = cause.signs.iter().flat_map(|sign| sign.split(" & "));
    let texts = terms.filter(|term| !term.starts_with('!')).chain([prose.as_str()]);
    let words = texts.flat_map(stems).map(|stem| (stem, 1.0));
    words
        .chain(stems(cause.id.as_str()).map(|stem| (stem, 2.0)))
        .filter_map(|(stem, weight)| Some((*said.get(stem)?, weight)))
        .collect()
}

/// Words without their English endings, so that "routes" meets "route" and "routing".
fn stems(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() >= 3);
    words.map(|word| {
        let mut stems =
            ["ing", "ed", "es", "s", "e"].into_iter().filter_map(|end| word.strip_suffix(end));
        stems.find(|stem| stem.len() >= 3).unwrap_or(word)
    })
}
