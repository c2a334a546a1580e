//! Prints a report: the result on stdout, problems on stderr.

use std::io::{self, ErrorKind, Write};

use anstream::adapter::strip_str;

use super::runner::{self, Runner};
use super::{Context, Format};
use crate::report::{self, Report};

/// Fails if stdout cannot be written, as on a full disk. A closed pipe only ends the printing.
pub fn emit(report: &Report, context: &Context) -> io::Result<()> {
    let runner = Runner::detect(&context.variables);
    let (result, problems, closing) = match context.format {
        Format::Text => {
            let view = report::terminal(report, context.verbose);
            (view.stdout, view.stderr, view.closing)
        }
        Format::Json => Default::default(),
        Format::Markdown => {
            let document = match context.verbose {
                true => report::verbose_markdown(report),
                false => report::markdown(report, usize::MAX),
            };
            (document, String::new(), String::new())
        }
    };
    let annotations = match runner {
        Some(Runner::GitHub) => runner::annotations(&report.diagnostics),
        Some(Runner::AzurePipelines) | None => String::new(),
    };
    let (result, annotations) = guard(runner, result, annotations);

    let written = match context.format {
        Format::Json => report::write_json(report, io::stdout().lock()),
        Format::Text | Format::Markdown => to_stdout(&result),
    };
    log(runner, &problems);
    to_stderr(&annotations);
    match written.and_then(|()| to_stdout(&closing)) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            log(
                runner,
                &format!("error: cannot write the report: {error}\n"),
            );
            Err(error)
        }
        _ => Ok(()),
    }
}

/// Prints on stderr text that may hold names from a repository or from Azure.
///
/// A runner reads the two streams in no fixed order, but keeps one switch for `stop-commands`.
/// So only stdout uses the switch, and commands on stderr are escaped.
pub fn log(runner: Option<Runner>, text: &str) {
    if runner.is_some() && holds_commands(text) {
        to_stderr(&runner::defuse(&strip_str(text).to_string()));
    } else {
        to_stderr(text);
    }
}

/// Prints on stderr as it is. With nowhere left to complain, a failure is ignored.
pub fn to_stderr(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// What to print on stdout, and which of our own commands are left for stderr.
fn guard(runner: Option<Runner>, result: String, commands: String) -> (String, String) {
    match runner.filter(|_| holds_commands(&result)) {
        // On stderr, our commands might arrive while the runner is ignoring them.
        Some(Runner::GitHub) => (runner::verbatim(&result) + &commands, String::new()),
        Some(Runner::AzurePipelines) => (runner::defuse(&strip_str(&result).to_string()), commands),
        None => (result, commands),
    }
}

fn holds_commands(styled: &str) -> bool {
    let text = strip_str(styled).to_string();
    runner::defuse(&text) != text
}

fn to_stdout(text: &str) -> io::Result<()> {
    let mut stdout = anstream::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_that_holds_a_command_is_never_obeyed() {
        let guarded =
            |runner, text: &str| guard(runner, text.to_owned(), "::error::ours\n".to_owned());
        let hostile = "\u{1b}[1m::error::x ##vso[y]\u{1b}[0m\n";

        let (stdout, stderr) = guarded(Some(Runner::GitHub), hostile);
        assert!(stdout.starts_with("::stop-commands::") && stdout.contains(hostile));
        assert!(stdout.ends_with("::\n::error::ours\n") && stderr.is_empty());
        assert!(
            !guarded(Some(Runner::AzurePipelines), hostile)
                .0
                .contains("##vso[")
        );
        assert_eq!(guarded(None, hostile).0, hostile);
        assert_eq!(guarded(Some(Runner::GitHub), "{}\n").0, "{}\n");
    }
}
