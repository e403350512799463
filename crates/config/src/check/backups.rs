//! When the control planes take snapshots, and how many they keep.

use kubewright_model::SnapshotPolicy;

use super::{
    Checker,
    syntax::{Parsed, accept, made_of, number},
};
use crate::BackupsDraft;

const SHORTHANDS: &str =
    "minutely hourly daily weekly monthly quarterly semiannually yearly annually";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";

fn is_weekdays(word: &str) -> bool {
    let is_day = |day: &str| WEEKDAYS.split(' ').any(|it| [it, &it[..3]].contains(&day));
    let word = word.to_lowercase().replace("..", ",");
    word.trim_end_matches(',').split([',', '-']).all(is_day)
}

/// Such as `*`, `1,15` or `8..18/2`.
fn is_values(field: &str, (least, most): (u32, u32)) -> bool {
    let digits = |text: &str| text.parse::<u32>().ok().filter(|_| made_of(text, ""));
    let is_value = |text: &str| digits(text).is_some_and(|it| (least..=most).contains(&it));
    let is_item = |item: &str| {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        digits(step).is_some_and(|step| step > 0) && range.splitn(2, "..").all(is_value)
    };
    field == "*" || field.split(',').all(is_item)
}

/// Two or three fields.
fn is_fields(fields: Vec<&str>, limits: [(u32, u32); 3]) -> bool {
    (2..=3).contains(&fields.len()) && fields.iter().zip(limits).all(|(it, to)| is_values(it, to))
}

fn is_date(word: &str) -> bool {
    is_fields(word.rsplit(['-', '~']).collect(), [(1, 31), (1, 12), (0, 2199)])
}

fn is_time(word: &str) -> bool {
    is_fields(word.split(':').collect(), [(0, 23), (0, 59), (0, 59)])
}

/// By its form alone. Preflight asks systemd on the nodes, which also know the time zones.
fn schedule(text: &str) -> Parsed<Option<String>> {
    if text == "off" {
        return Ok(None);
    }
    let words = Vec::from_iter(text.split(' ').filter(|word| !word.is_empty()));
    let mut rest = words.iter().copied().peekable();
    let is_shorthand = |word: &&str| SHORTHANDS.split(' ').any(|it| it.eq_ignore_ascii_case(word));
    let parts = [is_weekdays, is_date, is_time];
    let has_parts = rest.next_if(is_shorthand).is_some()
        || parts.map(|is_part| rest.next_if(|word| is_part(word)).is_some()).contains(&true);
    rest.next_if(|zone| zone.starts_with(char::is_uppercase) && made_of(zone, "/_+-"));
    let form =
        "is not a systemd calendar expression such as daily, hourly or \"Mon..Fri 02:30\", nor off";
    accept(&words.join(" "), has_parts && rest.next().is_none(), form).map(Some)
}

fn keep(text: &str) -> Parsed<u16> {
    let form = "is not a number from 1 to 1000; `schedule: off` takes no snapshots";
    number(text).filter(|count| (1..=1000).contains(count)).ok_or_else(|| form.to_owned())
}

impl Checker {
    pub(super) fn snapshots(&mut self, draft: &BackupsDraft) -> SnapshotPolicy {
        if !draft.recipients.is_empty() && draft.schedule.is_empty() {
            self.warn(
                "backups.recipients",
                "the daily snapshots are encrypted only as they leave the control planes; there, root \
                 can read them, as it can etcd. Set backups.schedule to daily to agree, or to off",
            );
        }
        let usual = SnapshotPolicy::default();
        SnapshotPolicy {
            schedule: (self.optional("backups.schedule", &draft.schedule, schedule))
                .unwrap_or(usual.schedule),
            keep: self.optional("backups.keep", &draft.keep, keep).unwrap_or(usual.keep),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_has_the_form_that_systemd_reads() {
        for good in [
            "daily",
            "Weekly UTC",
            "02:30",
            "*:0/15",
            "*-*-* 00,12:00:00",
            "Mon..Fri 3:00 Europe/Berlin",
            "sat,sunday",
            "*-02~03",
            "Mon *-*-1..7 8..18/2:00",
        ] {
            assert_eq!(schedule(good), Ok(Some(good.to_owned())));
        }
        assert_eq!(schedule("off"), Ok(None));
        for bad in [
            "dialy",
            "Off",
            "every tuesday",
            "0 3 * * *",
            "25:00",
            "*-13-01",
            "*:0/0",
            "daily 03:00",
            "UTC",
            " ",
            "daily\nOnBootSec=1",
            "03:00 U%n",
        ] {
            assert!(schedule(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn at_least_one_snapshot_is_kept() {
        assert_eq!(keep("1"), Ok(1));
        assert!(["0", "-1", "1001", "all", "2.5"].iter().all(|bad| keep(bad).is_err()));
    }
}
