//! A log, and the causes that its lines point to.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use kubewright_model::{Severity, printable};

use crate::{
    cause::{Cause, Causes},
    pattern::{could_match, normalise, strength},
    report::Report,
    resemblance::nearest,
    symptoms::{HARMLESS, SHARED},
};

/// Guesses are added only up to this many candidates.
const FEW_CANDIDATES: usize = 3;
const MOST_QUOTED: usize = 3;
const ALARMING: &str = "error | fail | fatal | cannot | could not | couldnt | unable | denied | refused | invalid | timed out | not found | panic | alert";
const LAST_LINES: usize = 6;
const LONGEST_QUOTE: usize = 400;

struct Line<'a> {
    original: &'a str,
    normal: String,
}

pub struct Log<'a> {
    causes: Causes,
    lines: Vec<Line<'a>>,
    /// All of `lines`, normalised.
    whole: String,
    /// The first line of each harmless kind, and why it is.
    pub harmless: Vec<(&'a str, &'static str)>,
}

impl<'a> Log<'a> {
    pub fn new(causes: Causes, text: &'a str) -> Self {
        let mut log =
            Self { causes, lines: Vec::new(), whole: String::new(), harmless: Vec::new() };
        for original in without_repeats(text) {
            let normal = normalise(&printable(original));
            let harmless = HARMLESS.iter().find(|(sign, _)| strength(sign, &normal).is_some());
            if let Some((_, why)) = harmless {
                if log.harmless.iter().all(|(_, known)| known != why) {
                    log.harmless.push((original, why));
                }
                // Something that pastes a whole log as one line may have a real cause in it too.
                if signs_in(causes, &normal).is_none() {
                    continue;
                }
            }
            log.whole.push_str(&normal);
            log.whole.push(' ');
            log.lines.push(Line { original, normal });
        }
        log
    }

    /// The causes that lines point to, the most specific first.
    pub fn reports(&self) -> Vec<Report> {
        let mut found: Vec<_> = self.causes.all().filter_map(|cause| self.report(cause)).collect();
        found.sort_by_key(|(score, report)| (report.severity, Reverse(*score)));
        found.into_iter().map(|(_, report)| report).collect()
    }

    fn report(&self, cause: &Cause) -> Option<(usize, Report)> {
        let signs: Vec<_> = cause.signs.iter().filter(|s| could_match(s, &self.whole)).collect();
        if signs.is_empty() {
            return None;
        }
        let score = |line: &str| signs.iter().filter_map(|sign| strength(sign, line)).max();
        let report = Report::of(cause.id).after(cause.follows).quoted();
        let hits: Vec<_> =
            self.lines.iter().filter_map(|line| Some((score(&line.normal)?, line))).collect();
        if let Some(best) = hits.iter().map(|(score, _)| *score).max() {
            let fatal = hits.iter().any(|(_, line)| !line.is_kubeadm_warning());
            let latest = &hits[hits.len().saturating_sub(MOST_QUOTED)..];
            let report = report.error_if(fatal);
            return Some((best, report.quoting(latest.iter().map(|(_, l)| quote(l.original)))));
        }
        // Terminals and mail wrap long lines; but two lines may also just be neighbours.
        self.lines.windows(2).find_map(|pair| {
            let score = score(&format!("{} {}", pair[0].normal, pair[1].normal))?;
            let quotes = pair.iter().map(|line| quote(line.original));
            Some((score, report.clone().severity(Severity::Warning).quoting(quotes)))
        })
    }

    /// The causes that could be behind lines which several causes share.
    pub fn suspects(&self) -> Vec<Report> {
        let mut reports = Vec::new();
        for (sign, causes) in SHARED.iter().filter(|(sign, _)| could_match(sign, &self.whole)) {
            let Some(line) = self.lines.iter().rfind(|line| strength(sign, &line.normal).is_some())
            else {
                continue;
            };
            reports.extend(causes.iter().map(|&cause| {
                Report::of(cause)
                    .saying(format!("Possibly: {}", self.causes.get(cause).meaning))
                    .severity(Severity::Warning)
                    .quoting([quote(line.original)])
                    .quoted()
            }));
        }
        reports
    }

    /// Causes that the last lines resemble more than any that a line points to.
    pub fn guesses(&self, known: &[Report]) -> Vec<Report> {
        let lines = self.most_relevant();
        let is_certain = |cause| known.iter().any(|report| report.id == cause && report.blocks());
        let guess = |cause: &Cause| {
            Report::of(cause.id)
                .saying(format!("A guess from the wording: {}", cause.meaning))
                .severity(Severity::Warning)
        };
        nearest(self.causes, &normalise(&lines.join(" ")))
            .into_iter()
            .take_while(|cause| !is_certain(cause.id))
            .filter(|cause| known.iter().all(|report| report.id != cause.id))
            .take(FEW_CANDIDATES.saturating_sub(known.len()))
            .map(guess)
            .collect()
    }

    /// The last lines that sound like trouble, or else simply the last lines.
    pub fn most_relevant(&self) -> Vec<String> {
        let mut lines = self.alarming();
        if lines.is_empty() {
            lines = self.lines.iter().collect();
        }
        lines.dedup_by(|a, b| a.normal == b.normal);
        lines[lines.len().saturating_sub(LAST_LINES)..]
            .iter()
            .map(|line| quote(line.original))
            .collect()
    }

    /// The last few lines of each kind that the other methods look for, in their order.
    pub fn telling_lines(&self) -> String {
        let own = self.causes.all().flat_map(|cause| cause.signs);
        let signs = own.chain(SHARED.iter().map(|(sign, _)| sign)).chain([&ALARMING]);
        let all = || (0..self.lines.len()).rev();
        let mut kept = BTreeSet::from_iter(all().take(LAST_LINES));
        for sign in signs.filter(|sign| could_match(sign, &self.whole)) {
            let hits = all().filter(|index| strength(sign, &self.lines[*index].normal).is_some());
            kept.extend(hits.take(if *sign == ALARMING { LAST_LINES } else { MOST_QUOTED }));
        }
        let harmless = self.harmless.iter().map(|(line, _)| *line);
        let lines = harmless.chain(kept.into_iter().map(|index| self.lines[index].original));
        lines.flat_map(|line| [line, "\n"]).collect()
    }

    /// Whether it has more than lines that are known to be harmless.
    pub fn is_troubled(&self) -> bool {
        self.harmless.is_empty() || !self.alarming().is_empty()
    }

    fn alarming(&self) -> Vec<&Line<'a>> {
        let alarming = |line: &&Line| {
            line.normal.starts_with("e: ") || strength(ALARMING, &line.normal).is_some()
        };
        self.lines.iter().filter(alarming).collect()
    }
}

impl Line<'_> {
    fn is_kubeadm_warning(&self) -> bool {
        strength("[warning | checks.go: & ![error & ![warning]", &self.normal).is_some()
    }
}

/// A long log is mostly a few lines with changing times and ids. The latest of each are enough.
fn without_repeats(text: &str) -> Vec<&str> {
    const LATEST: usize = 16;
    let mut seen: HashMap<String, usize> = HashMap::new();
    let is_news = |line: &&str| {
        let count = seen.entry(line.replace(|c: char| c.is_ascii_hexdigit(), "")).or_default();
        *count += 1;
        *count <= LATEST && !line.trim().is_empty()
    };
    let mut lines: Vec<&str> = text.rsplit(['\n', '\r']).filter(is_news).collect();
    lines.reverse();
    lines
}

fn signs_in(causes: Causes, line: &str) -> Option<usize> {
    causes.all().flat_map(|cause| cause.signs).find_map(|sign| strength(sign, line))
}

/// A line fit for the screen. The end of a long one is kept too: Go puts the root of an error last.
pub fn quote(line: &str) -> String {
    let line: Vec<char> = printable(line).trim().chars().collect();
    if line.len() <= LONGEST_QUOTE {
        return line.iter().collect();
    }
    let (start, end) = (&line[..LONGEST_QUOTE / 2], &line[line.len() - LONGEST_QUOTE / 2..]);
    start.iter().chain(&[' ', '…', ' ']).chain(end).collect()
}
