//! The first screen of the comment, for four changes to Microsoft's landing zone.
//!
//! With `AZSYNC_TEST_COMMENTS` set to a folder, the comments are saved there to be looked at.

use std::{env, fs, path::Path};

use serde_json::json;

use super::access::{OWNER, grant, with};
use crate::live::landing_zone::tree::{folder, landing_zone};
use crate::support::*;

const SUBSCRIPTION: &str = "dddddddd-dddd-4ddd-8ddd-dddddddddddd";
const USER: &str = "7c1f04d2-5b1e-4c0a-9d37-2e8a61f0b5c4";
/// About what a browser shows without scrolling.
const FIRST_SCREEN: usize = 30;

/// Checks how the plan of the last commit starts, and pushes it.
#[track_caller]
fn leads_with(repo: &Repo, name: &str, wanted: &[&str]) {
    let comment = super::markdown(repo, &[PREVIEW, &["--head", "HEAD"]].concat());
    if let Some(folder) = env::var_os("AZSYNC_TEST_COMMENTS") {
        fs::write(Path::new(&folder).join(format!("{name}.md")), &comment).unwrap();
    }
    let screen = Vec::from_iter(comment.lines().take(FIRST_SCREEN)).join("\n");
    for words in wanted {
        assert!(screen.contains(words), "{words:?} is not in {screen}");
    }
    repo.azsync(PUSH).succeeds();
}

#[test]
#[ignore = "needs ../shared"]
fn each_comment_shows_what_matters_on_its_first_screen() {
    let repo = landing_zone();
    let wanted = [
        "### Plan: 430 to create\n",
        "| Scope | Changes |",
        "gains `Owner`",
    ];
    leads_with(&repo, "all", &wanted);

    let values = at(
        &folder(""),
        "DINE-MDFCConfigPolicyAssignment.parameters.json",
    );
    repo.edit_json(values, |file| {
        file["parameters"]["emailContactAsc"]["value"] = "soc@example.invalid".into()
    });
    let wanted = ["### Plan: 1 to modify\n", "soc@example.invalid"];
    repo.commit();
    leads_with(&repo, "parameter", &wanted);

    let grant = grant("0f0f0f0f-0000-4000-8000-000000000001", OWNER);
    let grant = with(grant, "principalId", USER);
    repo.write_json(at(&folder(""), "on-call.json"), &template([grant]));
    let wanted = format!("user `{USER}` gains `Owner` **(privileged)** on management group `alz`");
    repo.commit();
    leads_with(&repo, "grant", &[&wanted]);

    repo.edit_tenant(|tenant| {
        tenant["subscriptions"] = json!([
            { "subscriptionId": SUBSCRIPTION, "displayName": "payments", "managementGroup": "alz-corp" },
        ])
    });
    repo.azsync(PULL).succeeds();
    let link = json!({
        "type": "Microsoft.Management/managementGroups/subscriptions",
        "apiVersion": "2023-04-01",
        "name": format!("alz-sandboxes/{SUBSCRIPTION}"),
        "scope": "/",
    });
    repo.write_json(at(&folder("sandboxes"), "payments.json"), &template([link]));
    let wanted = "subscription `payments` moves from `alz-corp` to `alz-sandboxes`";
    repo.commit();
    leads_with(&repo, "move", &[wanted, "> - **loses**", "> - gains"]);
}
