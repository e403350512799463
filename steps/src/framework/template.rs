//! Renders the embedded templates, strictly: a missing value is an error, and nothing is escaped unasked.

use kubewright_model::failure;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, syntax::SyntaxConfig, value::Serde};
use serde_json::Value;

use super::outcome::Outcome;

pub(crate) fn render(template: &str, values: Value) -> Outcome<String> {
    let render = || {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_syntax(
            SyntaxConfig::builder()
                .trim_blocks(true)
                .lstrip_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        environment.render_str(template, Serde(&values))
    };
    render().map_err(|error| failure!("a template is faulty: {error}"))
}
