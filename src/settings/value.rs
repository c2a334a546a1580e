//! A setting's value as the type that its key needs.

use std::fmt::Display;
use std::iter;
use std::path::Path;

use serde_json::Value;

use super::sections::Assignment;
use super::{Globs, OnDrift};
use crate::catalog::DELETABLE;
use crate::diagnostic::{Code, Diagnostic};
use crate::git::{Tree, relative_to};
use crate::path::RepoPath;

/// What paths in values are judged by.
pub struct Context<'a> {
    pub home: &'a RepoPath,
    pub repository: &'a Path,
    pub tree: &'a Tree,
}

/// The value given for a key. No message quotes it, as it may come from a variable.
pub struct Given<'a> {
    pub name: &'a str,
    pub assignment: &'a Assignment,
    pub context: &'a Context<'a>,
}

impl Given<'_> {
    pub fn switch(&self) -> Result<bool, Diagnostic> {
        let parsed = || self.expanded()?.to_lowercase().parse().ok();
        (self.assignment.value.as_bool().or_else(parsed)).ok_or_else(|| {
            self.invalid(
                "must be true or false",
                "write `true` or `false`, without quotes",
            )
        })
    }

    pub fn count(&self) -> Result<usize, Diagnostic> {
        let parsed = || self.expanded()?.parse().ok();
        (self
            .assignment
            .value
            .as_u64()
            .and_then(|count| count.try_into().ok())
            .or_else(parsed))
        .ok_or_else(|| {
            self.invalid(
                "must be a whole number, 0 or more",
                "write the number without quotes",
            )
        })
    }

    fn optional_text(&self) -> Result<Option<String>, Diagnostic> {
        let text = self.assignment.value.as_str();
        let text = text.ok_or_else(|| self.invalid("must be text", "write one value in quotes"))?;
        Ok((!text.is_empty()).then(|| text.to_owned()))
    }

    pub fn text(&self) -> Result<String, Diagnostic> {
        self.optional_text()?
            .ok_or_else(|| self.invalid("must not be empty", "give a value, or remove the key"))
    }

    /// A list of texts, for which one text may stand.
    pub fn list(&self) -> Result<Vec<String>, Diagnostic> {
        let items = match &self.assignment.value {
            Value::Array(items) => items,
            single => std::slice::from_ref(single),
        };
        let texts: Option<Vec<_>> = items.iter().map(Value::as_str).collect();
        let texts = texts.ok_or_else(|| {
            self.invalid(
                "must be a list of texts",
                "write it as `[\"one\", \"two\"]`",
            )
        })?;
        Ok(texts
            .into_iter()
            .filter(|text| !text.is_empty())
            .map(str::to_owned)
            .collect())
    }

    pub fn on_drift(&self) -> Result<OnDrift, Diagnostic> {
        match self.text()?.to_lowercase().as_str() {
            "warn" => Ok(OnDrift::Warn),
            "stop" => Ok(OnDrift::Stop),
            _ => Err(self.invalid("must be `warn` or `stop`", "write one of the two in quotes")),
        }
    }

    pub fn suffix(&self) -> Result<String, Diagnostic> {
        match self.text()?.trim_start_matches('.') {
            "" => Err(self.invalid("needs a letter after the dot", "write it as `.x`")),
            letters => Ok(format!(".{letters}")),
        }
    }

    pub fn deletable_types(&self) -> Result<Vec<String>, Diagnostic> {
        let in_full = |given: String| {
            let is_named = |full: &&str| {
                full.rsplit('/')
                    .next()
                    .is_some_and(|bare| bare.eq_ignore_ascii_case(&given))
            };
            DELETABLE
                .into_iter()
                .find(is_named)
                .map_or(given, str::to_owned)
        };
        Ok(self.list()?.into_iter().map(in_full).collect())
    }

    /// A folder of the repository, which need not exist.
    pub fn folder(&self) -> Result<RepoPath, Diagnostic> {
        let Context {
            home,
            repository,
            tree,
        } = self.context;
        let folder =
            resolve(repository, Path::new(home.as_str()), &self.text()?).ok_or_else(|| {
                self.invalid(
                    "points outside the repository",
                    "name a folder in it, with a path such as `./root`",
                )
            })?;
        let mut upwards = iter::successors(Some(folder.clone()), |path| {
            (!path.is_root()).then(|| path.folder())
        });
        match upwards.find(|path| tree.contains(path)) {
            Some(file) => Err(self.invalid(
                format!("leads through `{file}`, which is a file, a symbolic link or a submodule"),
                "name a real folder",
            )),
            None => Ok(folder),
        }
    }

    /// A path below each scope's folder; none for that folder itself.
    pub fn subfolder(&self) -> Result<Option<String>, Diagnostic> {
        let text = self
            .optional_text()?
            .unwrap_or_default()
            .to_lowercase()
            .replace('\\', "/");
        let path = RepoPath::new(text.trim_start_matches('/')).ok();
        let path = path.filter(|path| !text.contains(':') && !enters_git(path));
        let path = path.ok_or_else(|| {
            self.invalid(
                "must stay inside each scope's folder",
                "use a name such as `.az`",
            )
        })?;
        Ok((!path.is_root()).then(|| path.to_string()))
    }

    /// Patterns for resource ids, added to those there are.
    pub fn id_globs(&self, others: &Globs) -> Result<Globs, Diagnostic> {
        let patterns = self.list()?;
        if !patterns
            .iter()
            .all(|pattern| pattern.starts_with(['/', '*', '{']))
        {
            let hint = "a pattern matches a whole id: start it with `/` or `*`, as in `*/resourceGroups/rg-hub`";
            return Err(self.invalid("has a pattern that no id can match", hint));
        }
        let patterns = patterns
            .iter()
            .map(|pattern| pattern.trim_end_matches('/').to_owned());
        self.globs(patterns.chain(others.patterns().iter().cloned()))
    }

    /// Patterns for paths from the repository root. One that matches a folder matches its files.
    pub fn path_globs(&self) -> Result<Globs, Diagnostic> {
        self.globs(self.list()?.iter().flat_map(|pattern| {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            [pattern.to_owned(), format!("{pattern}/*")]
        }))
    }

    /// Warns unless a key that has no effect says what azsync does anyway.
    pub fn expect(&self, usual: &str, hint: &str) -> Result<(), Diagnostic> {
        if self
            .optional_text()?
            .is_none_or(|text| text.eq_ignore_ascii_case(usual))
        {
            return Ok(());
        }
        Err(Diagnostic::warning(
            Code::UnusedSetting,
            format!("`{}` has no effect in azsync", self.name),
        )
        .with_hint(hint))
    }

    fn globs(&self, patterns: impl Iterator<Item = String>) -> Result<Globs, Diagnostic> {
        Globs::new(patterns).map_err(|error| {
            let hint = "put `\\\\` before a `[`, `{`, `*` or `?` that stands for itself";
            self.invalid(format!("has an invalid pattern: {}", error.kind()), hint)
        })
    }

    fn expanded(&self) -> Option<&str> {
        self.assignment
            .value
            .as_str()
            .filter(|_| self.assignment.is_expanded)
    }

    fn invalid(&self, what: impl Display, hint: &str) -> Diagnostic {
        Diagnostic::error(Code::InvalidSetting, format!("`{}` {what}", self.name)).with_hint(hint)
    }
}

/// The place in the repository of a path, written with either separator, that starts at `folder`.
pub fn resolve(repository: &Path, folder: &Path, text: &str) -> Option<RepoPath> {
    let text = text.replace('\\', "/");
    // An address, or a drive of another system, would otherwise pass for a relative path.
    if text.contains(':') && !Path::new(&text).is_absolute() {
        return None;
    }
    let path = folder.join(text);
    let path = if path.has_root() {
        relative_to(repository, &path)
    } else {
        RepoPath::new(&path.to_str()?.replace('\\', "/"))
    };
    path.ok().filter(|path| !enters_git(path))
}

fn enters_git(path: &RepoPath) -> bool {
    path.as_str()
        .split('/')
        .any(|part| part.eq_ignore_ascii_case(".git"))
}
