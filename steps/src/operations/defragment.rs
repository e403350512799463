//! Shrinks etcd one member at a time, and clears its NOSPACE alarm.

use kubewright_model::{Phase::Etcd, ids::step::*};

use crate::{
    framework::{prelude::*, table::On::All},
    phases::etcd::{Compact, Defragment, Disarm, check_pause, working_members},
};

/// Also says whether the API stops meanwhile, for lack of a member to spare.
pub async fn defragment_tasks(
    run_cx: &Arc<RunContext>,
    reporter: &Reporter,
) -> Result<(Vec<Task>, bool), Failure> {
    let mut members = working_members(run_cx).await;
    // The leader goes last: only its pause could call an election.
    members.sort_by_key(|(_, space)| space.leader);
    let Some((last, _)) = members.last() else {
        return Err(Failure::new("etcd has no quorum; `kubewright doctor` looks for the cause"));
    };
    let mut stages = Stages::new(run_cx, reporter);
    stages.on(&[last], &[row(Etcd, COMPACT, All, once(Compact), &[])]);
    for (node, _) in &members {
        check_pause(&Context::new(run_cx, &node.name, reporter)?).await?;
        stages.on(&[node], &[row(Etcd, DEFRAGMENT, All, once(Defragment), &[])]);
    }
    stages.on(&[last], &[row(Etcd, DISARM, All, Disarm, &[])]);
    Ok((stages.into_tasks(), members.len() < 3))
}
