//! Commands that only read files: `validate` and `import`.

use std::io::Read;

use kubewright_config::{MAX_BYTES, Problem};

use super::prelude::*;

fn report(file: &Path, problems: &[Problem]) {
    for problem in problems {
        message(&format!("{}: {}: {problem}", problem.severity, file.display()));
    }
}

fn rejected(file: &Path, problems: &[Problem]) -> Outcome {
    report(file, problems);
    Outcome::BadInput
}

/// Preflight repeats the warnings that matter to a build, so they are left to it and to `validate`.
pub fn load(flags: &Flags) -> Ending<Arc<Cluster>> {
    let loaded = kubewright_config::load(&flags.file)
        .map_err(|problems| rejected(&flags.file, &problems))?;
    Ok(flags.applied_to(loaded.cluster))
}

pub fn validate(flags: &Flags) -> Ending {
    let loaded = kubewright_config::load(&flags.file);
    let problems = loaded.as_ref().map_or_else(|problems| problems, |loaded| &loaded.warnings);
    if flags.json {
        data(&json!({ "valid": loaded.is_ok(), "problems": problems }).to_string());
    } else {
        report(&flags.file, problems);
    }
    let cluster = loaded.map_err(|_| Outcome::BadInput)?.cluster;
    let control_planes = cluster.control_planes().count();
    message(&format!(
        "{} is valid: {} on Kubernetes {}; control planes: {control_planes}, workers: {}.",
        flags.file.display(),
        cluster.name,
        cluster.kubernetes.version,
        cluster.nodes.len() - control_planes
    ));
    Ok(Outcome::Succeeded)
}

/// At most `limit` bytes of a file, or of standard input for `-`.
pub fn read(source: &Path, limit: u64) -> Ending<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = match source == Path::new("-") {
        true => std::io::stdin().take(limit).read_to_end(&mut bytes),
        false => {
            std::fs::File::open(source).and_then(|file| file.take(limit).read_to_end(&mut bytes))
        }
    };
    read.map_err(|error| refuse(format!("cannot read {}: {error}", source.display())))?;
    Ok(bytes)
}

pub fn import(flags: &Flags, source: &Path, playbook: Option<&Path>) -> Ending {
    let imported = match (source == Path::new("-"), playbook) {
        (true, Some(_)) => {
            return Err(refuse("--playbook needs the inventory as a file, not on standard input"));
        }
        // One byte over the limit lets the importer name the size as the cause.
        (true, None) => kubewright_config::import_bytes(&read(source, MAX_BYTES as u64 + 1)?),
        (false, _) => kubewright_config::import_file(source, playbook),
    };
    let imported = imported.map_err(|problems| rejected(source, &problems))?;
    report(source, &imported.notes);
    match flags.json {
        true => data(&format!("{:#}", imported.draft.to_json())),
        false => data(
            imported
                .draft
                .to_text(None)
                .map_err(|problem| rejected(source, &[problem]))?
                .trim_end(),
        ),
    }
    Ok(Outcome::Succeeded)
}
