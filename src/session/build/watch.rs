//! Looks at the nodes while kubeadm waits, since it takes four minutes to notice what is plain in seconds.

use kubewright_model::ids::step;
use tokio::time::{Instant, sleep};

use crate::session::prelude::*;

/// Most healthy joins are over sooner.
pub(super) const SLOW: Duration = Duration::from_secs(20);
pub(super) const PAUSE: Duration = Duration::from_secs(10);
/// kubeadm itself restarts the kubelet, so a cause counts only if it is still there after this.
const SECOND_CHECK: Duration = Duration::from_secs(5);
/// On a slow node, one check after another would starve the control plane that kubeadm waits for.
const PAUSES_PER_CHECK: u32 = 4;

pub(super) struct StuckTask {
    pub(super) task: TaskId,
    pub(super) failure: Failure,
    pub(super) findings: Vec<Finding>,
}

pub(super) fn runs_kubeadm(task: &TaskId) -> bool {
    matches!(task.step, step::INIT | step::JOIN)
}

/// Those of the tasks that cannot succeed as the nodes are.
pub(super) async fn stuck(
    session: &Session,
    snapshot: &ClusterSnapshot,
    tasks: Vec<TaskId>,
) -> Vec<StuckTask> {
    resting_if_none(check_twice(session, snapshot, tasks)).await
}

async fn resting_if_none<T>(search: impl Future<Output = Vec<T>>) -> Vec<T> {
    let started = Instant::now();
    let found = search.await;
    if found.is_empty() {
        sleep(PAUSES_PER_CHECK * started.elapsed()).await;
    }
    found
}

async fn check_twice(
    session: &Session,
    snapshot: &ClusterSnapshot,
    tasks: Vec<TaskId>,
) -> Vec<StuckTask> {
    let first = suspects(session, snapshot, tasks).await;
    if first.is_empty() {
        return first;
    }
    sleep(SECOND_CHECK).await;
    let tasks = first.iter().map(|suspect| suspect.task.clone()).collect();
    let mut second = suspects(session, snapshot, tasks).await;
    second.retain(|new| first.iter().any(|old| old.task == new.task && old.failure == new.failure));
    second
}

async fn suspects(
    session: &Session,
    snapshot: &ClusterSnapshot,
    tasks: Vec<TaskId>,
) -> Vec<StuckTask> {
    let snapshot = session.refresh(snapshot).await;
    let judge = async |task: TaskId| {
        let findings = snapshot.diagnose(&Trigger::Failed(task.clone(), Failure::default())).await;
        let cause = kubewright_doctor::certain_failure(&findings, &task)?;
        let failure = failure!(
            "kubeadm {} cannot finish: {} It goes on waiting for a few minutes, so a quick fix needs no reset.",
            task.step,
            cause.summary
        );
        Some(StuckTask { task, failure, findings })
    };
    join_all(tasks.into_iter().map(judge)).await.into_iter().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn looking_takes_a_fifth_of_the_time_and_a_cause_is_told_at_once() {
        for (found, seconds) in [(vec![], 150), (vec!["a cause"], 30)] {
            let started = Instant::now();
            let slow_check = async {
                sleep(Duration::from_secs(30)).await;
                found
            };
            resting_if_none(slow_check).await;
            assert_eq!(started.elapsed().as_secs(), seconds);
        }
    }
}
