//! The JSON view: the whole report, versioned. `docs/report.schema.json` describes it.

use serde::Serialize;

use super::Report;
use super::text::is_unprintable;

/// What azsync prints with `--format json`. Fields may be added; none changes its meaning.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "azsync report"))]
struct Document<'a> {
    /// Always 1.
    version: u8,
    #[serde(flatten)]
    report: &'a Report,
}

/// One document with a final line break, safe to print to a terminal or a CI log as it is.
pub fn json(report: &Report) -> String {
    let text = serde_json::to_string_pretty(&Document { version: 1, report })
        .expect("a report has only string keys");
    let mut safe = String::with_capacity(text.len() + 1);
    for character in text.chars() {
        // `##[` and `##vso[` are commands to CI runners. They occur only inside strings.
        let command = character == '#' && safe.ends_with('#');
        if command || (character != '\n' && is_unprintable(character)) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe + "\n"
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use schemars::generate::SchemaSettings;
    use serde_json::Value;

    use super::*;
    use crate::report::samples;

    #[test]
    fn hostile_names_keep_their_value_and_are_no_commands() {
        for name in samples::HOSTILE {
            let text = json(&samples::plan_naming(name));
            assert!(!text.contains("##") && !text.contains('\u{202e}'), "{text}");
            assert!(
                text.lines()
                    .all(|line| !line.trim_start().starts_with("::"))
            );
            let document: Value = serde_json::from_str(&text).unwrap();
            assert_eq!(document["steps"][0]["reason"], name);
        }
    }

    #[test]
    fn a_command_without_a_result_still_gives_a_versioned_document() {
        let document: Value = serde_json::from_str(&json(&Report::default())).unwrap();
        assert_eq!(document["version"], 1);
        assert!(document["diagnostics"].is_array());
    }

    #[test]
    fn the_published_schema_is_current() {
        let generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        let schema = generator.into_root_schema_for::<Document>();
        let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/report.schema.json");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&file, &current).unwrap();
        }
        let published = std::fs::read_to_string(file).unwrap();
        assert!(
            published.lines().eq(current.lines()),
            "stale: run `UPDATE_DOCS=1 cargo test`"
        );
    }
}
