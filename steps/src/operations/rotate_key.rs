//! Replaces the key that Secrets are encrypted with.

use kubewright_model::ids::step::*;

use super::{apply, backup};
use crate::{framework::prelude::*, phases::security::keys::begin_rotation};

/// `snapshot` is where the backup goes that is taken first.
pub async fn rotation_tasks(
    run_cx: &Arc<RunContext>,
    snapshot: &Path,
    reporter: &Reporter,
) -> Result<Vec<Task>, Failure> {
    begin_rotation(run_cx).await?;
    let mut stages = Stages::new(run_cx, reporter);
    stages.on_all(&backup::table(snapshot));
    for id in [ADD_KEY, USE_KEY, SECRETS] {
        stages.on_all(&apply::rows(&[id]));
    }
    Ok(stages.into_tasks())
}
