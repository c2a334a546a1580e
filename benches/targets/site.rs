//! A temporary repository and a sandbox process, and what a command costs there.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use crate::tenant;

const AZSYNC: &str = env!("CARGO_BIN_EXE_azsync");

pub struct Site {
    folder: TempDir,
    sandbox: Child,
    url: String,
}

/// One run of a command that succeeded.
pub struct Cost {
    pub seconds: f64,
    /// User and system time, with that of child processes.
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    pub requests: Vec<Request>,
    /// What it printed, if that is JSON.
    pub report: Value,
}

#[derive(Deserialize)]
pub struct Request {
    pub method: String,
    pub status: u16,
}

impl Site {
    /// An empty repository, and a sandbox with these options and a generated tenant.
    pub fn new(objects: usize, options: Value) -> Self {
        Self::serving(0, options, |file, options| {
            tenant::write(file, objects, options)
        })
    }

    /// The same for the tenant file that `write` makes from the options. Port 0 is any free one.
    pub fn serving(port: u16, mut options: Value, write: impl FnOnce(&Path, &Value)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("tenant.json");
        options["logRequests"] = json!(true);
        write(&file, &options);
        let mut sandbox = Command::new(AZSYNC)
            .args(["sandbox", "-q", "--port", &port.to_string()])
            .arg(file)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let first_line = BufReader::new(sandbox.stdout.as_mut().unwrap())
            .lines()
            .next();
        let url = first_line.expect("the sandbox prints its URL").unwrap();
        let site = Self {
            folder,
            sandbox,
            url,
        };
        site.start_over();
        site
    }

    /// Replaces the repository with one that holds only the settings.
    pub fn start_over(&self) {
        // Moved, not removed: ext4 is slow to create files among inodes that were just freed.
        if self.root().exists() {
            fs::rename(self.root(), self.outside(&uuid::Uuid::new_v4().to_string())).unwrap();
        }
        fs::create_dir(self.root()).unwrap();
        self.git(&["init", "--initial-branch=main"]);
        fs::write(
            self.root().join("settings.json"),
            tenant::settings().to_string(),
        )
        .unwrap();
        self.commit();
    }

    pub fn root(&self) -> PathBuf {
        self.outside("repo")
    }

    pub fn outside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The state folder and all in it, sorted.
    pub fn state(&self) -> impl Iterator<Item = DirEntry> + use<> {
        WalkDir::new(self.root().join("root"))
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap)
    }

    /// The first file or folder of the state whose name ends in `end`.
    pub fn find(&self, end: &str) -> PathBuf {
        let found = self
            .state()
            .find(|entry| entry.file_name().to_string_lossy().ends_with(end));
        found.expect(end).into_path()
    }

    pub fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Change"]);
    }

    pub fn git(&self, arguments: &[&str]) -> Cost {
        let settings = [
            "user.name=Benchmark",
            "user.email=benchmark@example.invalid",
            "maintenance.auto=false",
        ];
        let settings = settings.map(|setting| ["-c", setting]);
        self.measure("git", &[settings.as_flattened(), arguments].concat())
    }

    pub fn azsync(&self, arguments: &[&str]) -> Cost {
        self.measure(AZSYNC, &[arguments, &["--format", "json"]].concat())
    }

    /// Runs a program under GNU time, in an environment that leads to nothing but the sandbox.
    fn measure(&self, program: &str, arguments: &[&str]) -> Cost {
        let (usage, log) = (
            self.outside("usage"),
            self.outside("tenant.json.requests.jsonl"),
        );
        let earlier = fs::read(&log).unwrap().len();
        let mut command = Command::new("time");
        command
            .args(["--format=%U %S %M", "--output"])
            .arg(&usage)
            .arg(program)
            .args(arguments)
            .current_dir(self.root())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("HOME", self.folder.path())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("AZSYNC_BICEP", self.outside("bicep"))
            .env("AZSYNC_ARM_ENDPOINT", &self.url)
            .env("AZSYNC_ACCESS_TOKEN", "benchmark");
        let started = Instant::now();
        let output = command.output().expect("GNU time is on PATH");
        let seconds = started.elapsed().as_secs_f64();
        assert!(
            output.status.success(),
            "{program} {arguments:?}: {output:?}"
        );

        let usage = fs::read_to_string(usage).unwrap();
        let usage: Vec<f64> = usage
            .split_whitespace()
            .map(|number| number.parse().unwrap())
            .collect();
        let log = fs::read(log).unwrap();
        Cost {
            seconds,
            cpu_seconds: usage[0] + usage[1],
            peak_mib: usage[2] / 1024.0,
            requests: serde_json::Deserializer::from_slice(&log[earlier..])
                .into_iter()
                .map(Result::unwrap)
                .collect(),
            report: serde_json::from_slice(&output.stdout).unwrap_or_default(),
        }
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        let _ = self.sandbox.kill();
        let _ = self.sandbox.wait();
    }
}

impl Cost {
    /// The report's `files` or `steps`.
    pub fn list(&self, key: &str) -> &[Value] {
        self.report[key].as_array().expect(key)
    }

    pub fn request_count(&self) -> f64 {
        self.requests.len() as f64
    }

    pub fn throttled(&self) -> f64 {
        self.requests
            .iter()
            .filter(|request| request.status == 429)
            .count() as f64
    }
}
