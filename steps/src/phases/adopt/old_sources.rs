//! Retires the playbook's apt lists. They let anything in their folders be installed unsigned, and kubewright
//! has lists of its own by now.

use async_trait::async_trait;
use kubewright_engine::Inspection;
use kubewright_model::Change;
use kubewright_node::Script;

use crate::framework::{context::Context, outcome::Outcome, step::Step};

/// A list that also names another source is the admin's.
const FIND: &str = r#"for list in /etc/apt/sources.list.d/offline-*.list; do
    if grep -qs ' file:/opt/offline-repos/' "$list" && ! grep -qvE '^\s*(#|$)| file:/opt/offline-repos/' "$list"; then
        echo "$list"
    fi
done"#;

const SET_ASIDE: &str = r#"backup=$(dated_backup)
mv -v -- "$@" "$backup""#;

pub(super) struct OldSources;

async fn lists(cx: &Context<'_>) -> Outcome<Vec<String>> {
    if cx.adoption().is_none() {
        return Ok(Vec::new());
    }
    Ok(cx.machine.read(Script::new(FIND)).await?.lines().map(str::to_owned).collect())
}

#[async_trait]
impl Step for OldSources {
    fn title(&self) -> &'static str {
        "retiring the playbook's apt lists"
    }

    async fn inspect(&self, cx: &Context<'_>) -> Outcome<Inspection> {
        let change = |list: String| Change {
            path: Some(list.clone()),
            ..Change::new(format!("move {list} to a dated backup"))
        };
        Ok(Inspection::of(lists(cx).await?.into_iter().map(change)))
    }

    async fn apply(&self, cx: &Context<'_>) -> Outcome {
        let script = Script::new(SET_ASIDE).with_backups().args(lists(cx).await?);
        cx.run(script.named("moving the apt lists")).await
    }
}
