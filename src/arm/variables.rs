//! Reading the environment variables that the command line hands over.

use std::collections::BTreeMap;

use super::Error;

/// Environment variables, of which the empty ones count as unset.
#[derive(Clone, Copy)]
pub struct Variables<'a>(pub &'a BTreeMap<String, String>);

impl<'a> Variables<'a> {
    /// The value of one variable.
    pub fn get(self, name: &str) -> Option<&'a str> {
        let value = self.0.get(name)?.trim();
        // Azure Pipelines leaves `$(NAME)` in place of a variable that is not defined.
        let unexpanded = value.starts_with("$(") && value.ends_with(')');
        (!value.is_empty() && !unexpanded).then_some(value)
    }

    /// The value of `AZURE_{suffix}` or `ARM_{suffix}`, which must be equal if both are set.
    pub fn either(self, suffix: &str) -> Result<Option<&'a str>, Error> {
        self.either_by(suffix, str::eq)
    }

    /// As [`Self::either`], for values that have several spellings.
    pub fn either_by(
        self,
        suffix: &str,
        same: impl Fn(&str, &str) -> bool,
    ) -> Result<Option<&'a str>, Error> {
        match (
            self.get(&format!("AZURE_{suffix}")),
            self.get(&format!("ARM_{suffix}")),
        ) {
            (Some(azure), Some(arm)) if !same(azure, arm) => Err(Error::config(
                format!("`AZURE_{suffix}` and `ARM_{suffix}` have different values"),
                "unset one of them",
            )),
            (azure, arm) => Ok(azure.or(arm)),
        }
    }
}
