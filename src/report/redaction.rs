//! Takes a report through `redact`.

use std::fmt;

use super::{Body, Report};
use crate::id::ResourceId;
use crate::model::Model;
use crate::redact::Redactor;

impl Report {
    /// Notes where the tree's templates put secrets, if any file of a pull or drift check shows a value.
    pub fn with_secret_places_of(mut self, model: &Model<'_>) -> Self {
        if let Body::Files { files } = &self.body
            && files.iter().any(|file| !file.properties.is_empty())
        {
            self.secret_places = model.written_secrets().places.clone();
        }
        self
    }

    /// The report with every secret masked. `cli` calls this once, before anything shows the report.
    pub fn redacted(mut self) -> Self {
        let redactor = Redactor::new(std::mem::take(&mut self.secrets))
            .with_places(std::mem::take(&mut self.secret_places));
        for diagnostic in &mut self.diagnostics {
            redactor.diagnostic(diagnostic);
        }
        match &mut self.body {
            Body::Push { steps, .. } => {
                for change in steps.iter_mut().flat_map(|step| &mut step.changes) {
                    redactor.properties(&change.resource, &mut change.properties);
                    redactor.text(&mut change.resource);
                    change.note.iter_mut().for_each(|note| redactor.text(note));
                }
            }
            Body::Files { files } => {
                for file in files {
                    let resource = file.resource.as_ref().map_or("", ResourceId::as_str);
                    redactor.properties(resource, &mut file.properties);
                }
            }
            Body::Doctor { checks } => {
                checks
                    .iter_mut()
                    .for_each(|check| redactor.text(&mut check.detail));
            }
            // An expansion holds nothing from Azure, and the evaluator has masked all that comes from
            // a secure parameter. The rest stands in clear in the user's own files, and they asked
            // to see exactly what those evaluate to.
            Body::Expand { .. } | Body::None => {}
        }
        self
    }
}

/// Leaves out the secrets, and the parts that may quote them until the report is redacted.
impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Report")
            .field("command", &self.command)
            .field("failed", &self.failed())
            .finish_non_exhaustive()
    }
}
