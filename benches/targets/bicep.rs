//! How often the real Bicep compiler runs for many units that share a template.

use std::fs;
use std::process::Command;

use crate::push::site_with_groups;
use crate::table::Table;
use crate::table::Target::{self, AtLeast, AtMost};

const UNITS: usize = 50;
const DISTINCT: usize = 10;

const TEMPLATE: &str = "param name string
resource table 'Microsoft.Network/routeTables@2023-09-01' = { name: name, location: 'northeurope' }";

pub fn shared_template(table: &mut Table) {
    let work = "Offline plan of 50 Bicep units, 10 distinct";
    let Ok(compiler) = which::which(std::env::var_os("AZSYNC_BICEP").unwrap_or("bicep".into()))
    else {
        return table.not_measured(work, "Bicep");
    };
    let (site, folders) = site_with_groups(0, UNITS);
    fs::write(site.root().join("table.bicep"), TEMPLATE).unwrap();
    for (n, folder) in folders.iter().enumerate() {
        let up = "../".repeat(folder.strip_prefix(site.root()).unwrap().iter().count());
        let parameters = format!(
            "using '{up}table.bicep'\nparam name = 'table-{}'",
            n % DISTINCT
        );
        fs::write(folder.join("table.bicepparam"), parameters).unwrap();
    }
    site.commit();

    // The compiler's wrapper notes `+` when a compilation starts and `-` when it ends.
    let (wrapper, log) = (site.outside("bicep"), site.outside("compilations"));
    let script = format!(
        "#!/bin/sh\n[ \"$1\" = --version ] || {{ printf + >>{log:?}; trap 'echo - >>{log:?}' EXIT; }}\n{compiler:?} \"$@\"\n"
    );
    fs::write(&wrapper, script).unwrap();
    assert!(
        Command::new("chmod")
            .arg("+x")
            .arg(wrapper)
            .status()
            .unwrap()
            .success()
    );

    let plan = || {
        fs::write(&log, "").unwrap();
        let cost = site.azsync(&["push", "--dry-run", "--offline"]);
        assert_eq!(cost.list("steps").len(), UNITS);
        (cost.seconds, fs::read_to_string(&log).unwrap())
    };
    let (seconds, marks) = plan();
    table.row(
        work,
        "compilations",
        marks.matches('+').count() as f64,
        AtMost(DISTINCT as f64),
    );
    table.row(
        work,
        "compilations at once",
        most_at_once(&marks),
        AtLeast(2.0),
    );
    table.row(work, "seconds", seconds, Target::None);

    let (seconds, marks) = plan();
    table.row(
        "The same plan again",
        "compilations",
        marks.matches('+').count() as f64,
        AtMost(0.0),
    );
    table.row("The same plan again", "seconds", seconds, Target::None);
}

fn most_at_once(marks: &str) -> f64 {
    let (mut running, mut most) = (0, 0);
    for mark in marks.chars() {
        running += i32::from(mark == '+') - i32::from(mark == '-');
        most = most.max(running);
    }
    most.into()
}
