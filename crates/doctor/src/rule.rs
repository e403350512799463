//! A rule finds causes in the nodes' present state.

use kubewright_model::FindingId;

use crate::{
    context::{Machine, RuleContext},
    report::Report,
    scope::Scope,
};

/// Rules return None where there is nothing to say, so that they can use `?` on missing evidence.
pub enum Check {
    Node(fn(&RuleContext, &Machine) -> Option<Report>),
    NodeMany(fn(&RuleContext, &Machine) -> Option<Vec<Report>>),
    Cluster(fn(&RuleContext) -> Option<Vec<Report>>),
}

pub struct Rule {
    pub scope: Scope,
    pub check: Check,
    /// The causes on which this rule's verdict overrides a failure's text.
    pub decides: &'static [FindingId],
}

/// Declares a file's `RULES`, each as `SCOPE CHECK function => CAUSE...;`.
macro_rules! rules {
    ($($scope:ident $kind:ident $check:ident => $($cause:ident)+;)*) => {
        pub const RULES: &[$crate::rule::Rule] = &[$($crate::rule::Rule {
            scope: $crate::scope::Scope::$scope,
            check: $crate::rule::Check::$kind($check),
            decides: &[$($cause),+],
        }),*];
    };
}
pub(crate) use rules;
