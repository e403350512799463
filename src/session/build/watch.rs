//! Looks at the nodes while kubeadm waits, since it takes four minutes to notice what is plain in seconds.

use std::time::Duration;

use futures::future::join_all;
use kubewright_model::{Failure, Finding, TaskId};

use crate::session::{Session, diagnosis::Occasion, survey::Look};

/// Most healthy joins are over sooner.
pub(super) const SLOW: Duration = Duration::from_secs(20);
pub(super) const PAUSE: Duration = Duration::from_secs(10);
/// kubeadm itself restarts the kubelet, so a cause counts only if it is still there after this.
const SECOND_LOOK: Duration = Duration::from_secs(5);

pub(super) struct Doomed {
    pub(super) task: TaskId,
    pub(super) failure: Failure,
    pub(super) findings: Vec<Finding>,
}

pub(super) fn runs_kubeadm(task: &TaskId) -> bool {
    matches!(&*task.step, "init" | "join")
}

/// Those of the tasks that cannot succeed as the nodes are.
pub(super) async fn doomed(session: &Session, look: &Look, tasks: Vec<TaskId>) -> Vec<Doomed> {
    let first = suspects(session, look, tasks).await;
    if first.is_empty() {
        return first;
    }
    tokio::time::sleep(SECOND_LOOK).await;
    let tasks = first.iter().map(|suspect| suspect.task.clone()).collect();
    let mut second = suspects(session, look, tasks).await;
    second.retain(|new| first.iter().any(|old| old.task == new.task && old.failure == new.failure));
    second
}

async fn suspects(session: &Session, look: &Look, tasks: Vec<TaskId>) -> Vec<Doomed> {
    let look = session.look_again(look).await;
    let judge = async |task: TaskId| {
        let findings = look.diagnose(&Occasion::Failed(task.clone(), Failure::default())).await;
        let cause = kubewright_doctor::certain_failure(&findings, &task)?;
        let failure = Failure::new(format!(
            "kubeadm {} cannot finish: {} It goes on waiting for a few minutes, so a quick fix needs no reset.",
            task.step, cause.summary
        ));
        Some(Doomed { task, failure, findings })
    };
    join_all(tasks.into_iter().map(judge)).await.into_iter().flatten().collect()
}
