//! Keeps the data of containerd, the kubelet and etcd in the folders that `dataDirs` names.

use kubewright_model::{DataMove, DataPlacement, MountState};
use kubewright_node::data_dirs::DataCommand;

use crate::{
    framework::prelude::*,
    phases::{
        drain::uncordon,
        serving::Serving,
        turn::{PodsRun, Reason, await_spare},
    },
};

const PROOF_LIMIT: Duration = Duration::from_secs(240);

fn pending_moves(cx: &Context<'_>, placement: &DataPlacement) -> Vec<DataMove> {
    placement.moves_to(&cx.cluster.data_dirs_of(cx.node))
}

/// Fails unless the node's disks can take the copies that are still to be made.
pub(crate) async fn check_room(cx: &Context<'_>) -> Outcome {
    let (mut moves, mut needs) = (pending_moves(cx, &cx.facts.data), Vec::new());
    moves.retain(|it| !cx.facts.data.has_copy_in(&it.to));
    for DataMove { kind, from, to } in &moves {
        // Until the move, the usual folder shows the disk that is mounted on it.
        let place = if to == kind.usual_folder() { "/var/lib" } else { to };
        needs.push((place, cx.machine.bytes_in(from).await?));
    }
    let lack = cx.machine.lack_of_room(&needs).await?;
    lack.map_or(Ok(()), |lack| {
        Err(failure!("{} has no room to move its data: {lack}", cx.node.name))
    })
}

/// Sets the folders up on a node that has yet to join. On a member, it only mounts those that it has.
pub(crate) struct DataDirs;

#[async_trait]
impl Step for DataDirs {
    const TITLE: &'static str = "mounting the data folders";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let is_usual = cx.facts.data.mounts.is_empty() && cx.facts.data.moves.is_empty();
        if is_usual && cx.cluster.data_dirs_of(cx.node).is_empty() {
            return Ok(Inspection::Done);
        }
        let (placement, has_joined) =
            tokio::try_join!(cx.machine.data_placement(), cx.has_joined())?;
        let loose = placement.mounts.iter().filter(|(_, it)| it.state != MountState::Mounted);
        let mut changes = Vec::from_iter(loose.map(|(kind, mount)| {
            format!("mount {} on {}, ahead of {kind}", mount.folder, kind.usual_folder())
        }));
        if !has_joined {
            let moves = pending_moves(cx, &placement).into_iter();
            changes.extend(moves.map(|it| format!("keep {}'s data in {}", it.kind, it.to)));
            changes.extend(placement.moves.first().map(|_| "delete a spare copy".to_owned()));
        }
        Ok(Inspection::of(changes.into_iter().map(Change::new)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let echo = cx.echo();
        let change = |command| cx.machine.change_data(command, &echo);
        change(DataCommand::Mount).await?;
        if cx.has_joined().await? {
            return Ok(());
        }
        change(DataCommand::Keep).await?;
        let moves = pending_moves(cx, &cx.machine.data_placement().await?);
        if moves.is_empty() {
            return Ok(());
        }
        let moved = cx.machine.change_data(DataCommand::Move(&moves), &echo).await;
        let ended = change(if moved.is_ok() { DataCommand::Keep } else { DataCommand::Undo }).await;
        moved.and(ended)
    }
}

async fn await_health(cx: &Context<'_>) -> Outcome {
    let problem = || async {
        if cx.node.is_control_plane()
            && let Some(problem) = Serving.problem(cx).await?
        {
            return Ok(Some(problem));
        }
        PodsRun.problem(cx).await
    };
    cx.wait("the node to be healthy", PROOF_LIMIT, problem).await
}

/// Does `command`. Then deletes the old data if the node is healthy on the new, and otherwise goes back to it.
async fn try_out(cx: &Context<'_>, command: DataCommand<'_>) -> Outcome {
    let echo = cx.echo();
    let trial = async {
        cx.machine.change_data(command, &echo).await?;
        await_health(cx).await
    };
    let Err(why) = trial.await else {
        return cx.machine.change_data(DataCommand::Keep, &echo).await;
    };
    let cause = why.message.trim_end_matches('.');
    echo(&format!("{cause}; going back to the old data"));
    let way_back = async {
        cx.machine.change_data(DataCommand::Undo, &echo).await?;
        await_health(cx).await?;
        uncordon(cx.run_cx, &cx.node.name, cx.reporter).await
    };
    let message = match way_back.await {
        Ok(()) => format!("{cause}. The data is back where it was, and the node is healthy"),
        Err(also) => format!("{cause}. Going back failed too: {also}"),
    };
    Err(Failure { message, ..why })
}

/// For a member that has been drained.
pub(crate) struct MoveData;

#[async_trait]
impl Reason for MoveData {
    async fn is_due(&self, cx: &Context<'_>) -> Outcome<bool> {
        Ok(!pending_moves(cx, &cx.machine.data_placement().await?).is_empty())
    }
}

#[async_trait]
impl Step for MoveData {
    const TITLE: &'static str = "moving the data";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let placement = cx.machine.data_placement().await?;
        let moves = pending_moves(cx, &placement).into_iter().map(|DataMove { kind, from, to }| {
            let summary = format!("stop its pods, and move {kind}'s data from {from} to {to}");
            Change::new(summary).with_risk(Risk::Disruptive)
        });
        let changes = Vec::from_iter(moves);
        match changes.is_empty() {
            true => FinishMove.inspect(cx).await,
            false => Ok(Inspection::of(changes)),
        }
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        FinishMove.apply(cx).await?;
        let moves = pending_moves(cx, &cx.machine.data_placement().await?);
        if moves.is_empty() {
            return Ok(());
        }
        await_spare(cx).await?;
        try_out(cx, DataCommand::Move(&moves)).await
    }
}

/// Ends a move that was cut short. It needs no API to go back, since the node may be the only control plane.
pub(crate) struct FinishMove;

#[async_trait]
impl Step for FinishMove {
    const TITLE: &'static str = "finishing a move of the data";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let placement = cx.machine.data_placement().await?;
        let change = match placement.is_on_trial() {
            true => {
                Change::new("delete the old data if the node is healthy, or else go back to it")
                    .with_risk(Risk::Disruptive)
            }
            false => Change::new("delete the spare copy that a move has left"),
        };
        Ok(Inspection::of(placement.moves.first().map(|_| change)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let placement = cx.machine.data_placement().await?;
        if placement.is_on_trial() {
            try_out(cx, DataCommand::Mount).await
        } else if placement.moves.is_empty() {
            Ok(())
        } else {
            // With nothing on trial, this only starts the services and deletes the spare copy.
            cx.machine.change_data(DataCommand::Undo, &cx.echo()).await
        }
    }
}
