//! Where packages and images come from.

use std::{collections::BTreeMap, path::PathBuf};

use kubewright_model::{AptKey, AptRepository, Registry, Repositories};

use super::{
    Checker,
    syntax::{self, Parsed},
};
use crate::{RegistryDraft, RepositoriesDraft, RepositoryDraft, problem::key_path};

impl Checker {
    pub(super) fn bundles(&mut self, paths: &[String]) -> Vec<PathBuf> {
        let bundle = |(index, text): (usize, &String)| {
            let path =
                if paths.len() == 1 { "bundle".to_owned() } else { format!("bundle[{index}]") };
            if text.is_empty() {
                self.error(&path, "missing; give a path, or remove the item");
            }
            self.existing_path(&path, text)
        };
        paths.iter().enumerate().filter_map(bundle).collect()
    }

    pub(super) fn repositories(&mut self, draft: &RepositoriesDraft) -> Repositories {
        let kubernetes =
            Some(&draft.kubernetes).filter(|draft| **draft != RepositoryDraft::default());
        let extra = draft.extra.iter().enumerate();
        Repositories {
            kubernetes: kubernetes
                .and_then(|draft| self.repository("repositories.kubernetes", draft)),
            extra: extra
                .filter_map(|(index, draft)| {
                    self.repository(&format!("repositories.extra[{index}]"), draft)
                })
                .collect(),
        }
    }

    fn repository(&mut self, path: &str, draft: &RepositoryDraft) -> Option<AptRepository> {
        let at = |key: &str| key_path(path, key);
        let url = self.required(&at("url"), &draft.url, "the repository's URL", syntax::url);
        let written = if draft.suite.is_empty() { "/" } else { &draft.suite };
        let suite = self.optional(&at("suite"), written, suite);
        let components = self.list(&at("components"), &draft.components, |text: &str| {
            syntax::accept(text, syntax::is_word(text, "._-/"), "is not a component such as main")
        });
        match (suite.as_ref().map(|suite| suite.ends_with('/')), draft.components.is_empty()) {
            (Some(true), false) => self.error(
                &at("components"),
                "a flat repository has none; give a suite such as bookworm",
            ),
            (Some(false), true) => {
                self.error(&at("components"), "missing; a suite needs at least one, such as main")
            }
            _ => {}
        }
        let key = if draft.key.contains("://") {
            self.optional(&at("key"), &draft.key, syntax::url).map(AptKey::Url)
        } else {
            self.existing_file(&at("key"), &draft.key).map(AptKey::File)
        };
        Some(AptRepository { url: url?, suite: suite?, components, key })
    }

    pub(super) fn registries(
        &mut self,
        drafts: &BTreeMap<String, RegistryDraft>,
    ) -> BTreeMap<String, Registry> {
        let registry = |(host, draft): (&String, &RegistryDraft)| {
            let path = key_path("registries", host);
            self.required(&path, host, "the registry's host", |text: &str| {
                syntax::host_and_port(text)
                    .map_err(|_| "is not a registry's host or host:port".to_owned())
            });
            let registry = Registry {
                mirrors: self.list(&key_path(&path, "mirrors"), &draft.mirrors, syntax::url),
                ca: self.existing_file(&key_path(&path, "ca"), &draft.ca),
                plain_http: draft.plain_http,
            };
            (host.clone(), registry)
        };
        drafts.iter().map(registry).collect()
    }
}

fn suite(text: &str) -> Parsed {
    let good = syntax::made_of(text, "._-/") && !text.starts_with('-');
    syntax::accept(text, good, "is not a suite such as bookworm, or / for a flat repository")
}
