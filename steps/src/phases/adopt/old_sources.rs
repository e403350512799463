//! Retires the playbook's source lists. They let anything in their folders be installed unsigned, and kubewright
//! has lists of its own by now.

use crate::framework::prelude::*;

const SET_ASIDE: &str = r#"backup=$(dated_backup)
mv -v -- "$@" "$backup""#;

pub(super) struct OldSources;

async fn lists(cx: &Context<'_>) -> Outcome<Vec<String>> {
    if cx.adoption().is_none() {
        return Ok(Vec::new());
    }
    cx.packages().list(PackageCommand::ListPlaybookSources).await
}

#[async_trait]
impl Step for OldSources {
    const TITLE: &'static str = "retiring the playbook's source lists";

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let change = |list: String| Change {
            path: Some(list.clone()),
            ..Change::new(format!("move {list} to a dated backup"))
        };
        Ok(Inspection::of(lists(cx).await?.into_iter().map(change)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let script = Script::new(SET_ASIDE).with_backups().args(lists(cx).await?);
        cx.run(script.named("moving the source lists")).await
    }
}
