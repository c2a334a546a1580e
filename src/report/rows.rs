//! A plan as the lines that a reviewer reads, the same in the terminal and in Markdown.

use super::{Action, Change, ChangeKind, Outcome, Step, labels};
use crate::diff::Property;
use crate::id::{ResourceId, Scope};

/// One resource that a step touches or, where none would be shown, the step itself.
pub struct Row<'a> {
    pub step: &'a Step,
    pub kind: Kind,
    /// Where the resource is, which for a nested deployment is not where the step is sent.
    pub scope: Scope,
    pub subject: String,
    pub note: Option<&'a str>,
    pub properties: &'a [Property],
}

/// In the order of a reviewer's concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Delete,
    Unknown,
    Create,
    Modify,
    Register,
    /// A step that runs although nothing is expected to change.
    Redeploy,
    Unchanged,
}

/// Every step has a row. Unchanged resources have one only with a note, or if `all` are wanted.
pub fn rows(steps: &[Step], all: bool) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for step in steps {
        let shown = |change: &&Change| {
            all || change.change != ChangeKind::Unchanged || change.note.is_some()
        };
        let first = rows.len();
        rows.extend(
            step.changes
                .iter()
                .filter(shown)
                .map(|change| Row::of_change(step, change)),
        );
        if rows.len() == first {
            rows.push(Row::of_step(step));
        }
    }
    rows
}

impl<'a> Row<'a> {
    fn of_change(step: &'a Step, change: &'a Change) -> Self {
        let id = change.resource.parse::<ResourceId>().ok();
        Self {
            step,
            kind: match change.change {
                ChangeKind::Create => Kind::Create,
                ChangeKind::Modify => Kind::Modify,
                ChangeKind::Delete => Kind::Delete,
                ChangeKind::Unchanged => Kind::Unchanged,
                ChangeKind::Unknown => Kind::Unknown,
            },
            scope: id
                .as_ref()
                .map_or_else(|| step.scope.clone(), ResourceId::scope),
            subject: id
                .as_ref()
                .map_or_else(|| change.resource.clone(), labels::resource),
            note: change.note.as_deref(),
            properties: &change.properties,
        }
    }

    fn of_step(step: &'a Step) -> Self {
        let predicted = !step.changes.is_empty();
        let (kind, note) = match step.action {
            Action::Delete => (Kind::Delete, None),
            Action::Register => (Kind::Register, None),
            Action::Deploy if predicted => {
                let note = match step.outcome {
                    Outcome::Planned => Some("no change expected"),
                    Outcome::Succeeded => Some("no change"),
                    Outcome::Failed | Outcome::Blocked => None,
                };
                (Kind::Redeploy, note)
            }
            Action::Deploy => (Kind::Unknown, None),
        };
        let subject = match &step.resources[..] {
            [id] => labels::resource(id),
            _ => labels::step(step),
        };
        Self {
            step,
            kind,
            scope: step.scope.clone(),
            subject,
            note,
            properties: &[],
        }
    }

    /// Why, for a deletion; otherwise only what is worth knowing besides.
    pub fn remark(&self) -> Option<String> {
        let reason = (self.kind == Kind::Delete).then(|| labels::reason(self.step));
        self.note
            .map(str::to_owned)
            .or(reason)
            .filter(|remark| !remark.is_empty())
    }

    /// What kept the change from being made.
    pub fn setback(&self) -> Option<&'static str> {
        match self.step.outcome {
            Outcome::Failed => Some("FAILED"),
            Outcome::Blocked => Some("blocked"),
            Outcome::Planned | Outcome::Succeeded => None,
        }
    }
}

impl Kind {
    pub fn word(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Unknown => "unknown",
            Self::Create => "create",
            Self::Modify => "modify",
            Self::Register => "register",
            Self::Redeploy => "redeploy",
            Self::Unchanged => "unchanged",
        }
    }
}
