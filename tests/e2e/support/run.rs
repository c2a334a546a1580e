//! One finished command: its exit code, its output and the requests that it sent.

use std::fmt;
use std::process::{Child, Command, Output};

use serde::Deserialize;
use serde_json::Value;

use super::text;

pub struct Run {
    /// None if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// The JSON report; null in other formats.
    pub report: Value,
    pub requests: Vec<Request>,
}

/// A request as the sandbox logged it.
#[derive(Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub method: String,
    /// Decoded, without the query.
    pub path: String,
    #[serde(default)]
    pub query: Value,
    pub status: Option<u16>,
    #[serde(default)]
    pub body: Value,
    pub started_ms: u64,
}

impl Run {
    /// `log` is the part of the sandbox's request log that belongs to this run.
    pub fn new(output: Output, log: &[u8]) -> Self {
        Self {
            code: output.status.code(),
            report: serde_json::from_slice(&output.stdout).unwrap_or_default(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
            requests: serde_json::Deserializer::from_slice(log)
                .into_iter()
                .map(Result::unwrap)
                .collect(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Exit 1, with a diagnostic of this code.
    #[track_caller]
    pub fn fails_with(self, code: &str) -> Self {
        self.diagnostic(code);
        self.exits(1)
    }

    #[track_caller]
    pub fn writes_nothing(self) -> Self {
        assert!(self.writes().is_empty(), "{:#?}\n{self}", self.writes());
        self
    }

    #[track_caller]
    pub fn steps(&self) -> &[Value] {
        self.list("steps")
    }

    /// The first step whose template, parameter or stack file has this name.
    #[track_caller]
    pub fn step(&self, file: &str) -> &Value {
        let has_file = |step: &&Value| {
            ["template", "parameters", "stack"]
                .iter()
                .any(|key| name(&step[key]) == file)
        };
        let Some(step) = self.steps().iter().find(has_file) else {
            panic!("no step for {file}\n{self}")
        };
        step
    }

    /// For each deployment in order, the name of its template or, if it has none, of its parameter file.
    #[track_caller]
    pub fn deployed(&self) -> Vec<&str> {
        let file = |step: &Value| {
            if step["template"].is_null() {
                "parameters"
            } else {
                "template"
            }
        };
        self.steps()
            .iter()
            .filter(|step| step["action"] == "deploy")
            .map(|step| name(&step[file(step)]))
            .collect()
    }

    /// The ids of the deletion steps, in order.
    #[track_caller]
    pub fn deleted(&self) -> Vec<&str> {
        let steps = self
            .steps()
            .iter()
            .filter(|step| step["action"] == "delete");
        steps
            .flat_map(|step| step["resources"].as_array().unwrap())
            .map(text)
            .collect()
    }

    /// What the steps say of a resource: the kind of change, and the note.
    #[track_caller]
    pub fn change(&self, resource: &str) -> (&str, &str) {
        let found = self
            .steps()
            .iter()
            .flat_map(|step| step["changes"].as_array().unwrap())
            .find(|change| text(&change["resource"]).eq_ignore_ascii_case(resource));
        let Some(change) = found else {
            panic!("no change of {resource}\n{self}")
        };
        (text(&change["change"]), text(&change["note"]))
    }

    #[track_caller]
    pub fn changes_no_file(self) -> Self {
        assert_eq!(self.files(), [], "{self}");
        self
    }

    /// The name of each skipped file, and the reason.
    #[track_caller]
    pub fn skipped(&self) -> Vec<(&str, &str)> {
        self.list("skipped")
            .iter()
            .map(|skip| (name(&skip["path"]), text(&skip["reason"])))
            .collect()
    }

    /// Each change of a pull or drift check, and the file's whole path.
    #[track_caller]
    pub fn files(&self) -> Vec<(&str, &str)> {
        self.list("files")
            .iter()
            .map(|file| (text(&file["change"]), text(&file["path"])))
            .collect()
    }

    /// The codes of all diagnostics, warnings included.
    #[track_caller]
    pub fn codes(&self) -> Vec<&str> {
        self.list("diagnostics")
            .iter()
            .map(|diagnostic| text(&diagnostic["code"]))
            .collect()
    }

    /// The first diagnostic with this code.
    #[track_caller]
    pub fn diagnostic(&self, code: &str) -> &Value {
        let found = self
            .list("diagnostics")
            .iter()
            .find(|diagnostic| diagnostic["code"] == code);
        let Some(diagnostic) = found else {
            panic!("no diagnostic {code}\n{self}")
        };
        diagnostic
    }

    /// The requests that could change the tenant, in order.
    pub fn writes(&self) -> Vec<&Request> {
        self.requests
            .iter()
            .filter(|request| request.is_write())
            .collect()
    }

    #[track_caller]
    fn list(&self, key: &str) -> &[Value] {
        let Some(list) = self.report[key].as_array() else {
            panic!("the report has no {key}\n{self}")
        };
        list
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit: {:?}\n--- stdout\n{}--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}

impl Request {
    fn is_write(&self) -> bool {
        let path = self.path.to_lowercase();
        let asks = ["/whatif", "/validate", "/microsoft.resourcegraph/resources"]
            .iter()
            .any(|end| path.ends_with(end));
        !(matches!(self.method.as_str(), "GET" | "HEAD") || (self.method == "POST" && asks))
    }
}

/// Sends a signal, such as `INT`, to a process that the test started.
pub fn signal(process: &Child, name: &str) {
    let script = format!("kill -s {name} {}", process.id());
    assert!(
        Command::new("sh")
            .args(["-c", &script])
            .status()
            .unwrap()
            .success()
    );
}

fn name(path: &Value) -> &str {
    text(path).rsplit('/').next().unwrap_or_default()
}
