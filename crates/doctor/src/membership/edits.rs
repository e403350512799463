//! Findings on the files that a plan would replace, though somebody else wrote or edited them.

use kubewright_model::PlannedChange;

use crate::prelude::*;

causes! {
    FILE_EDITED {
        meaning: "A file that kubewright would write holds somebody else's work: it is neither what kubewright wrote nor the package's default.",
        check: "The evidence shows what it has that kubewright's version lacks.",
        fix(Disruptive): "Move the change into the cluster file, or give `--overwrite-edits` to replace the file. A copy is kept.",
        in_preflight: true,
    }
}

rules! {}

/// A longer diff is for `plan` to show.
const MOST_LINES: usize = 60;

pub fn findings(changes: &[PlannedChange], can_rerun: bool) -> Vec<Report> {
    let report = |PlannedChange { task, change, .. }: &PlannedChange| {
        let (edit, path, node) = (change.edit.as_ref()?, change.path.as_ref()?, &task.node);
        let summary = format!("Replace {path} with kubewright's version, keeping a copy");
        let replace = remedy(&format!("overwrite-{}", task.step), Risk::Disruptive, summary)
            .doing(node, Action::RerunStep { step: task.step });
        let report = Report::of(FILE_EDITED)
            .on(node)
            .saying(format!("{path} on {node} holds changes that kubewright did not make."))
            .quoting([edit.diff.lines().skip(2).take(MOST_LINES).collect::<Vec<_>>().join("\n")])
            .offering(replace.into_iter().filter(|_| can_rerun));
        let to_replace = "To replace the file, give `--overwrite-edits`.";
        Some(match &edit.to_keep {
            Some(to_keep) => report.advising(format!("{to_replace} {to_keep}")),
            None => report.advising(format!("Undo the changes yourself. {to_replace}")),
        })
    };
    changes.iter().filter_map(report).collect()
}
