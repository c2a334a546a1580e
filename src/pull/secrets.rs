//! Keeps secrets out of git, unless the settings allow them: the values that plainly are secrets,
//! and those that stand where a written template puts one.

use serde_json::Value;

use super::object::Object;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{self, Model};
use crate::redact::find;

/// Objects to a file that would bring a new secret into git, or that has only a stand-in for one.
/// Such a file is not written at all: pushing it without the secret would erase that in Azure.
pub fn objection(
    model: &Model<'_>,
    object: &Object,
    after: &Value,
    before: Option<&Value>,
) -> Option<Diagnostic> {
    let mut found = secrets_in(model, object, after);
    if found.is_empty() {
        return None;
    }
    let is_allowed = model.settings.export_secrets.matches(object.id.as_str());
    let known = before.map_or_else(Vec::new, |before| secrets_in(model, object, before));
    let is_masked = |value: &Value| value.as_str().is_some_and(|text| text.contains("***"));
    found.retain(|(_, value)| {
        is_masked(value) || !(is_allowed || known.iter().any(|(_, old)| old == value))
    });
    let hint = match found.first()? {
        (_, value) if is_masked(value) => {
            "Azure hides the value, so keep this resource in a template of your own"
        }
        _ if model.written_secrets().places.has_any(&object.id) => {
            "a template of yours sets the secret, so a push needs no pulled file; to have one, add the id to `Azsync.ExportSecrets`"
        }
        _ => {
            "move the secret to a key vault, or add the id to `Azsync.ExportSecrets` to have it written to git"
        }
    };
    let outcome = match before {
        Some(_) => "its file is not updated, and pushing that would overwrite the secret",
        None => "it is not exported",
    };
    let paths: Vec<_> = found.iter().map(|(path, _)| format!("`{path}`")).collect();
    let message = format!(
        "`{}` has a secret in {}, so {outcome}",
        object.id,
        paths.join(", ")
    );
    Some(Diagnostic::warning(Code::SecretWithheld, message).with_hint(hint))
}

pub fn has_any(value: &Value) -> bool {
    !find(value).is_empty()
}

/// Whether an object needs [`objection`]. Most need not, and so their content is not parsed.
pub fn may_have_any(model: &Model<'_>, object: &Object) -> bool {
    object.has_secret || model.written_secrets().places.has_any(&object.id)
}

/// A warning for each template whose secrets a pull cannot recognise by their places.
pub fn unchecked(model: &Model<'_>) -> Vec<Diagnostic> {
    let warning = |file| {
        let message = "it handles a secret and cannot be evaluated, so the pulled files of its resources may hold that secret";
        Diagnostic::warning(Code::NotEvaluated, message)
            .in_file(file)
            .with_hint("`azsync expand` with this file says why; look at the new pulled files before you share them")
    };
    model
        .written_secrets()
        .unreadable
        .iter()
        .map(warning)
        .collect()
}

/// The path and the value of each secret in an object's file.
fn secrets_in(model: &Model<'_>, object: &Object, file: &Value) -> Vec<(String, Value)> {
    let Some(body) = model::main_resource(file) else {
        return Vec::new();
    };
    let plain = find(body)
        .into_iter()
        .map(|(path, text)| (path, text.into()));
    let mut found: Vec<(String, Value)> = plain.collect();
    let mut placed = model.written_secrets().places.find(&object.id, body);
    placed.retain(|(_, value)| found.iter().all(|(_, other)| other != value));
    found.extend(placed);
    found
}
