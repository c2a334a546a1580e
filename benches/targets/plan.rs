//! An offline plan of one changed file in a large tree, against `git status` there.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::site::Site;
use crate::table::{Table, Target, median};

pub fn one_changed_file(table: &mut Table) {
    let site = Site::new(20_000, json!({}));
    site.azsync(&["pull"]);
    site.commit();
    // As in a clone.
    site.git(&["gc"]);

    replace(
        &site.find("policyassignments-assign-rg.json"),
        "\"Deny\"",
        "\"Audit\"",
    );
    compare(table, &site, "Offline plan, a policy assignment edited");
    replace(
        &site.find("virtualnetworks-vnet-2.json"),
        "10.0.2.0/24",
        "10.0.3.0/24",
    );
    compare(table, &site, "Offline plan, a virtual network edited");
    fs::remove_file(site.find("policyassignments-assign-0.json")).unwrap();
    compare(table, &site, "Offline plan, a policy assignment deleted");
}

/// Measures the uncommitted change, and undoes it.
fn compare(table: &mut Table, site: &Site, work: &str) {
    let turns = [(); 15].map(|()| {
        let (status, plan) = (
            site.git(&["status"]),
            site.azsync(&["push", "--dry-run", "--offline"]),
        );
        assert_eq!(plan.list("steps").len(), 1);
        (status.seconds * 1000.0, plan.seconds * 1000.0)
    });
    let (status, plan) = (
        median(turns.map(|turn| turn.0)),
        median(turns.map(|turn| turn.1)),
    );
    table.row(work, "ms for `git status`", status, Target::None);
    table.row(work, "ms", plan, Target::AtMost(3.0 * status + 50.0));
    site.git(&["restore", "."]);
}

fn replace(file: &Path, old: &str, new: &str) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
}
