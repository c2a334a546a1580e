//! Finds the workflows that would deploy without the approval that `init --approve` promises.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use regex::Regex;
use yaml_rust2::{Yaml, YamlLoader};

use crate::diagnostic::{Code, Diagnostic};

const FOLDER: &str = ".github/workflows";
/// The workflow that waits for approval. `init` keeps a file of this name, whatever it holds.
const PUSH_WORKFLOW: &str = "azsync-push.yml";

/// One error for each such workflow. `action` is the repository that azsync is installed from.
pub fn obstacles(root: &Path, action: &str) -> Vec<Diagnostic> {
    let folder = root.join(FOLDER);
    let names = match workflows_in(&folder) {
        Ok(names) => names,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => return vec![unreadable(FOLDER, error)],
    };
    let check = |name: &String| {
        let path = format!("{FOLDER}/{name}");
        let workflow = match read(&folder.join(name)) {
            Ok(workflow) => workflow,
            Err(error) => return Some(unreadable(&path, error)),
        };
        let problem = Diagnostic::error(
            Code::Kept,
            format!("`{path}` {}", fault(name, &workflow, action)?),
        );
        Some(problem.with_hint("remove the file or that job, and run this command again"))
    };
    names.iter().filter_map(check).collect()
}

fn workflows_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| name.ends_with(".yml") || name.ends_with(".yaml"));
    names.sort();
    Ok(names)
}

fn read(file: &Path) -> io::Result<Yaml> {
    let text = fs::read_to_string(file)?;
    let documents = YamlLoader::load_from_str(text.trim_start_matches('\u{feff}'));
    let first = documents.map_err(io::Error::other)?.into_iter().next();
    Ok(first.unwrap_or(Yaml::Null))
}

fn unreadable(path: &str, error: io::Error) -> Diagnostic {
    let message = format!("cannot tell whether `{path}` deploys without approval: {error}");
    Diagnostic::error(Code::Kept, message)
        .with_hint("repair or remove it, and run this command again")
}

/// What is wrong with a workflow, as the rest of a sentence that starts with its path.
fn fault(name: &str, workflow: &Yaml, action: &str) -> Option<String> {
    let mut has_approval = false;
    for (job_name, job) in workflow["jobs"].as_hash().into_iter().flatten() {
        let job_name = job_name.as_str().unwrap_or_default();
        let steps = job["steps"].as_vec().into_iter().flatten();
        let uses = Vec::from_iter(steps.flat_map(|step| uses_in(step, workflow, action)));
        if uses.contains(&Use::Push) {
            return Some(format!(
                "pushes without `expect` in the job `{job_name}`, and so without approval"
            ));
        }
        let has = |text| mentions(job, text) || mentions(&workflow["env"], text);
        // Another tool's `secrets.AZURE_CLIENT_ID` may well be another identity.
        let is_deployer =
            has("vars.azure_client_id") || !uses.is_empty() && has("secrets.azure_client_id");
        let waits = is_set(&job["environment"]);
        if is_deployer && !waits {
            return Some(format!(
                "signs in as the identity that deploys in the job `{job_name}`, without approval"
            ));
        }
        has_approval |= waits && uses.contains(&Use::PlannedPush);
    }
    (name.eq_ignore_ascii_case(PUSH_WORKFLOW) && !has_approval).then(|| {
        "exists, and has no job that waits on an environment and then pushes with `expect`"
            .to_owned()
    })
}

/// What a step has azsync do.
#[derive(PartialEq, Eq)]
enum Use {
    Push,
    /// A push with `expect`.
    PlannedPush,
    /// Anything that writes nothing to Azure.
    Other,
}

fn uses_in(step: &Yaml, workflow: &Yaml, action: &str) -> Vec<Use> {
    if let Some(script) = step["run"].as_str() {
        return uses_in_script(script);
    }
    let with = &step["with"];
    let address = step["uses"].as_str().unwrap_or_default().to_lowercase();
    let repository = address.split('@').next().unwrap_or_default();
    // A copy of azsync may have any name.
    let is_ours = repository.eq_ignore_ascii_case(action)
        || repository.contains("azsync")
        || is_set(&with["client-id"]) && is_set(&with["command"]);
    if !is_ours {
        return Vec::new();
    }
    let says = |input: &str, word: &str| {
        with[input]
            .as_str()
            .is_some_and(|own| own.eq_ignore_ascii_case(word))
    };
    let is_dry = with["dry-run"].as_bool() == Some(true)
        || says("dry-run", "true")
        || only_previews(workflow);
    vec![match is_set(&with["expect"]) {
        _ if is_dry || says("command", "pull") || says("command", "drift") => Use::Other,
        true => Use::PlannedPush,
        false => Use::Push,
    }]
}

fn uses_in_script(script: &str) -> Vec<Use> {
    let call = Regex::new(r#"(?m)^[^#\n]*?\bazsync(?:\.exe)?["']?[ \t]([^#\n]*)"#)
        .expect("the pattern is valid");
    let commands = script.replace("\\\n", " ").replace([';', '&', '|'], "\n");
    let classify = |arguments: &str| {
        let has = |word| arguments.split([' ', '\t', '=']).any(|own| own == word);
        match has("--expect") {
            _ if !has("push") || has("--dry-run") || has("--sandbox") => Use::Other,
            true => Use::PlannedPush,
            false => Use::Push,
        }
    };
    let calls = call.captures_iter(&commands);
    calls.map(|call| classify(&call[1])).collect()
}

/// Whether only those events start the workflow on which the Action never deploys.
fn only_previews(workflow: &Yaml) -> bool {
    let is_preview = |event: &Yaml| {
        matches!(
            event.as_str(),
            Some("pull_request" | "pull_request_target" | "merge_group")
        )
    };
    match &workflow["on"] {
        Yaml::Hash(events) => events.keys().all(is_preview),
        Yaml::Array(events) => events.iter().all(is_preview),
        event => is_preview(event),
    }
}

fn is_set(value: &Yaml) -> bool {
    value.is_hash() || value.as_str().is_some_and(|text| !text.trim().is_empty())
}

/// Whether any value in `node` has this name, which is given in lower case, and not merely a longer one.
fn mentions(node: &Yaml, name: &str) -> bool {
    match node {
        Yaml::String(text) => text
            .to_lowercase()
            .split(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter))
            .any(|word| word == name),
        Yaml::Array(items) => items.iter().any(|item| mentions(item, name)),
        Yaml::Hash(members) => members.values().any(|value| mentions(value, name)),
        _ => false,
    }
}
