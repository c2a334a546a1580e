//! A tree that AzOps pulled from a real tenant.

use std::collections::BTreeSet;

use super::*;

fn lab() -> Repo {
    let repo = Repo::new();
    repo.copy_tree(&shared("data/real/lab-tenant")).commit();
    repo
}

#[test]
#[ignore = "needs ../shared"]
fn every_file_is_planned_under_a_name_of_its_own() {
    let run = lab().azsync(&[PLAN, &["--all"]].concat()).succeeds();
    assert_eq!(
        (run.deployed().len(), run.skipped(), run.codes()),
        (85, vec![], vec![])
    );
    let addresses: BTreeSet<_> = std::iter::zip(each(&run, "scope"), each(&run, "name"))
        .map(|(scope, name)| format!("{scope} {name}").to_lowercase())
        .collect();
    assert_eq!(addresses.len(), 85);
}
