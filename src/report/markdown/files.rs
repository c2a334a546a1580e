//! What a pull changed, or what drifted: removals and changes of access first.

use super::escape::{code, html_code, prose, table_row};
use super::page::{Rank, Section};
use super::{callout, diff, file_name, problems, table};
use crate::report::summary::file_word;
use crate::report::text::count;
use crate::report::{FileChange, FileChangeKind, Names, Report, labels};

pub fn sections(report: &Report, files: &[FileChange]) -> Vec<Section> {
    let scopes = Names::of_folders(files.iter().map(|file| &file.path));
    let mut files: Vec<_> = files.iter().collect();
    files.sort_by_key(|file| {
        (
            !is_removal(file),
            !changes_access(file),
            file.change != FileChangeKind::Modify,
        )
    });

    let entries = |wanted: fn(&FileChange) -> bool| -> Vec<String> {
        let entry = |file: &&FileChange| {
            let (subject, place) = describe(file, &scopes);
            format!(
                "{} in {}: {}",
                code(&subject),
                code(&place),
                file_word(report, file.change)
            )
        };
        files
            .iter()
            .filter(|file| wanted(file))
            .map(entry)
            .collect()
    };
    let (removals, roles) = (entries(is_removal), entries(changes_access));
    let unread = "> [!WARNING]\n> Azure could not be read completely. The warnings name what is left as it was.\n";
    let mut sections = vec![
        callout(
            "CAUTION",
            &format!("{}:", count(removals.len(), "removal")),
            &removals,
        ),
        callout(
            "IMPORTANT",
            &format!("{}:", count(roles.len(), "role change")),
            &roles,
        ),
        Section::new(
            "callout",
            report.incomplete.then(|| (Rank::Alert, unread.to_owned())),
        ),
    ];
    let lines = files.iter().map(|file| table_line(report, file, &scopes));
    let diffs = files.iter().filter_map(|file| {
        let (subject, place) = describe(file, &scopes);
        let heading = format!("{} in {}", html_code(&subject), html_code(&place));
        Some((Rank::Detail, diff(&heading, &file.properties, false)?))
    });
    sections.extend(problems::all(report, false));
    sections.extend([
        table("file", &["Change", "Resource", "Scope", "File"], lines),
        Section::new("property diff", diffs),
    ]);
    sections
}

fn table_line(report: &Report, file: &FileChange, scopes: &Names) -> (Rank, String) {
    let (subject, place) = describe(file, scopes);
    let word = file_word(report, file.change);
    let change = if is_removal(file) {
        format!("**{word}**")
    } else {
        word.to_owned()
    };
    let author = labels::authorship(file).map(|author| format!("<br>{}", prose(&author)));
    let cells = [
        change,
        code(&subject) + &author.unwrap_or_default(),
        code(&place),
        file_name(&file.path),
    ];
    let urgent = is_removal(file) || changes_access(file);
    (
        if urgent { Rank::Deletion } else { Rank::Row },
        table_row(&cells),
    )
}

/// The resource and its scope or, for a file without one, its name and folder.
fn describe(file: &FileChange, scopes: &Names) -> (String, String) {
    match &file.resource {
        Some(id) => (labels::resource(id), scopes.short(&id.scope())),
        None => (file.path.name().to_owned(), labels::folder(&file.path)),
    }
}

fn is_removal(file: &FileChange) -> bool {
    file.change == FileChangeKind::Delete
}

/// Role assignments, definitions and eligibilities, unless the file only moved with its folder.
fn changes_access(file: &FileChange) -> bool {
    let role = file.resource.as_ref().is_some_and(|id| {
        id.resource_type()
            .to_lowercase()
            .starts_with("microsoft.authorization/role")
    });
    role && (file.change != FileChangeKind::Move || !file.properties.is_empty())
}
