//! How work speaks to the admin, without knowing who listens.

use std::sync::Arc;

use async_trait::async_trait;
use kubewright_model::{Answer, EventKind, Phase, Question, Severity, StepId, TaskId};

/// Whom an event is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub node: Option<String>,
    pub phase: Option<Phase>,
    pub step: Option<StepId>,
}

#[async_trait]
pub trait Listener: Send + Sync {
    /// Must not block: it is called while SSH output is being read.
    fn hear(&self, scope: &Scope, kind: EventKind);

    async fn ask(&self, scope: &Scope, question: Question) -> Answer;
}

#[derive(Clone)]
pub struct Reporter {
    listener: Arc<dyn Listener>,
    scope: Scope,
}

impl Reporter {
    pub fn new(listener: Arc<dyn Listener>) -> Self {
        Self { listener, scope: Scope::default() }
    }

    pub fn for_node(&self, node: &str) -> Self {
        Self {
            listener: self.listener.clone(),
            scope: Scope { node: Some(node.to_owned()), ..Scope::default() },
        }
    }

    pub fn for_task(&self, task: &TaskId) -> Self {
        let scope =
            Scope { node: Some(task.node.clone()), phase: Some(task.phase), step: Some(task.step) };
        Self { listener: self.listener.clone(), scope }
    }

    pub fn emit(&self, kind: EventKind) {
        self.listener.hear(&self.scope, kind);
    }

    pub fn output(&self, line: &str) {
        self.emit(EventKind::Output { line: line.to_owned() });
    }

    pub fn notice(&self, severity: Severity, text: impl Into<String>) {
        self.emit(EventKind::Notice { severity, text: text.into() });
    }

    pub async fn ask(&self, question: Question) -> Answer {
        self.listener.ask(&self.scope, question).await
    }
}
