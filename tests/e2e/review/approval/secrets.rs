//! A plan says nothing of a secret, and a push still notices when one has changed.

use serde_json::{Value, json};

use super::*;

/// Gives a template the secret in one of several ways, and commits it.
type Way = fn(&Repo, &str);

fn taking(parameter: Value) -> Value {
    let mut file = table("rt");
    file["parameters"] = json!({ "given": parameter });
    file["resources"][0]["tags"] = json!({ "note": "[string(parameters('given'))]" });
    file
}

fn with_parameter(repo: &Repo, file: &Value, value: Value) {
    let given = parameters(json!({ "given": value }));
    repo.write_json(spare("rt.json"), file)
        .write_json(spare("rt.parameters.json"), &given);
}

fn as_secure_string(repo: &Repo, secret: &str) {
    with_parameter(
        repo,
        &taking(json!({ "type": "securestring" })),
        secret.into(),
    );
}

fn module(secret: &str) -> Value {
    json!({
        "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "module",
        "properties": {
            "mode": "Incremental",
            "expressionEvaluationOptions": { "scope": "inner" },
            "parameters": { "given": { "value": secret } },
            "template": taking(json!({ "type": "securestring" })),
        },
    })
}

const WAYS: [Way; 8] = [
    as_secure_string,
    |repo, secret| as_secure_string(repo, &secret[secret.len() - 2..]),
    |repo, secret| {
        let pin: u32 = secret[secret.len() - 4..].parse().unwrap();
        with_parameter(
            repo,
            &taking(json!({ "type": "secureObject" })),
            json!({ "pin": pin }),
        );
    },
    |repo, secret| {
        let file = taking(json!({ "type": "securestring", "defaultValue": secret }));
        repo.write_json(spare("rt.json"), &file);
    },
    // Nothing uses it.
    |repo, secret| {
        let mut file = table("rt");
        file["parameters"] = json!({ "given": { "type": "securestring", "defaultValue": secret } });
        repo.write_json(spare("rt.json"), &file);
    },
    // Only a module calls it secure.
    |repo, secret| {
        repo.write_json(spare("rt.json"), &template([module(secret)]));
    },
    // That module is switched off.
    |repo, secret| {
        let mut off = module(secret);
        off["condition"] = false.into();
        repo.write_json(spare("rt.json"), &template([off, route_table("rt")]));
    },
    // Only its name tells.
    |repo, secret| {
        let mut file = table("rt");
        file["resources"][0]["tags"] = json!({ "adminPassword": secret });
        repo.write_json(spare("rt.json"), &file);
    },
];

#[test]
fn the_plans_for_two_secrets_differ_only_in_their_commits() {
    for (number, way) in WAYS.into_iter().enumerate() {
        let plans = [
            ["winter-1987", "spring-4711"],
            ["autumn-2064", "summer-3355"],
        ]
        .map(|[old, new]| {
            let repo = folders();
            way(&repo, old);
            repo.deploy();
            way(&repo, new);
            repo.commit();
            let mut plans = [PLAN, PREVIEW]
                .map(|dry_run| repo.azsync(dry_run).succeeds().report["intent"].to_string())
                .concat();
            for commit in repo.git(&["rev-list", "HEAD"]).lines() {
                plans = plans.replace(commit, "commit");
            }
            plans
        });
        assert!(plans[0].contains("routeTables/rt"));
        assert_eq!(plans[0], plans[1], "way {number}");
    }
}

#[test]
fn a_changed_secret_is_refused_and_not_shown() {
    for way in WAYS {
        let repo = folders();
        way(&repo, "winter-1987");
        repo.commit();
        approve(&repo, PREVIEW);
        way(&repo, "spring-4711");
        repo.commit();
        assert_names(&refused(&repo, EXPECT), &["rt.json"]);
        let shown = repo.azsync(EXPECT).stdout;
        assert!(
            !shown.contains("winter-") && !shown.contains("spring-"),
            "{shown}"
        );

        way(&repo, "winter-1987");
        repo.commit();
        repo.azsync(EXPECT).succeeds();
    }
}

#[test]
fn a_secret_that_cannot_be_compared_is_refused_with_the_remedy() {
    let repo = folders();
    repo.deploy();
    as_secure_string(&repo, "winter-1987");
    approve(&repo, PLAN);
    let planned = repo.commit();
    assert_names(&refused(&repo, EXPECT), &["commit it first"]);

    approve(&repo, PLAN);
    repo.git(&["commit", "--quiet", "--amend", "--message", "Squashed"]);
    repo.azsync(&[EXPECT, &["--dry-run"]].concat()).succeeds();
    repo.git(&["reflog", "expire", "--expire=now", "--all"]);
    repo.git(&["prune"]);
    assert_names(&refused(&repo, EXPECT), &["git fetch", &planned]);
}
