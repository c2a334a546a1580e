//! A pull, then `push --all`, changes no writable value.

use std::collections::BTreeMap;

use super::*;

/// Each value of the tenant by its resource and path, less what any write changes.
fn values(tenant: &Value) -> BTreeMap<String, Value> {
    const AZURES: [&str; 5] = [
        ".etag",
        ".systemData",
        ".updatedOn",
        ".updatedBy",
        ".provisioningState",
    ];
    let lists = [
        ("resources", "id"),
        ("subscriptions", "subscriptionId"),
        ("managementGroups", "name"),
    ];
    let by_id = lists.into_iter().flat_map(|(list, key)| {
        let bodies = tenant[list].as_array().unwrap().iter();
        bodies.map(move |body| (text(&body[key]).to_lowercase(), body.clone()))
    });
    let mut values = leaves(&by_id.collect());
    values.retain(|path, _| !AZURES.iter().any(|name| path.contains(name)));
    values
}

#[track_caller]
fn assert_round_trip(repo: &Repo) {
    let before = values(&repo.tenant());
    repo.pull_everything().commit();
    repo.azsync(PULL).succeeds();
    let run = repo.azsync(&["push", "--all"]).succeeds();
    assert_eq!(run.skipped(), []);
    let after = values(&repo.tenant());
    let changed: Vec<_> = before
        .iter()
        .filter(|(path, value)| after.get(*path) != Some(value))
        .map(|(path, value)| format!("{path}: {value} became {:?}", after.get(path)))
        .collect();
    assert_eq!(changed, NOTHING);
    repo.azsync(PULL).succeeds().changes_no_file();
}

#[test]
fn the_sample_tenant_keeps_its_values() {
    let repo = Repo::new();
    // Azure refuses any write below a read-only lock.
    repo.remove_resource(&id(&HUB_ID.replace("rg-hub", "rg-dns"), LOCKS, "frozen"));
    assert_round_trip(&repo);
}

#[test]
fn the_tenant_of_edge_cases_keeps_its_values() {
    let repo = Repo::new();
    assert_round_trip(repo.use_tenant(&fixture("edge-tenant.json")));
}

fn awkward_text(rng: &mut fastrand::Rng) -> String {
    const PARTS: [&str; 19] = [
        "[",
        "]",
        "[[",
        "a",
        "A",
        " ",
        "'",
        "\"",
        "\\",
        "é",
        "日本",
        "\n",
        "//",
        "/*",
        "concat('x')",
        "%41",
        "2025-01-01T00:00:00Z",
        "@{x}",
        "\u{2028}",
    ];
    (0..rng.usize(..4))
        .map(|_| rng.choice(PARTS).unwrap())
        .collect()
}

fn awkward_value(rng: &mut fastrand::Rng, depth: u8) -> Value {
    const KEYS: [&str; 7] = ["id", "state", "copy", "value", "$schema", "a.b", "type"];
    match rng.u8(..if depth == 0 { 3 } else { 5 }) {
        0 => awkward_text(rng).into(),
        1 => format!("[{}]", awkward_text(rng)).into(),
        2 => rng
            .choice(["null", "true", "0", "1.0", "-3", "9007199254740993"])
            .unwrap()
            .parse()
            .unwrap(),
        3 => (0..rng.usize(..3))
            .map(|_| awkward_value(rng, depth - 1))
            .collect(),
        _ => (0..rng.usize(..4))
            .map(|n| {
                let key = if rng.bool() {
                    rng.choice(KEYS).unwrap().to_owned()
                } else {
                    format!("{n}{}", awkward_text(rng))
                };
                (key, awkward_value(rng, depth - 1))
            })
            .collect(),
    }
}

#[test]
fn awkward_names_and_values_are_kept() {
    const NAMES: [&str; 12] = [
        "cpu [prod] high",
        "[a]",
        "a",
        "a|b",
        "a:b",
        "ab",
        "it's",
        "Ünï",
        "x.parameters",
        "50%",
        "a+b#c",
        "[[x]",
    ];
    for seed in 0..4 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let repo = Repo::new();
        repo.use_tenant(&fixture("edge-tenant.json"));
        let group = format!("{CONNECTIVITY_ID}/resourceGroups/rg");
        for name in NAMES {
            let mut account = json!({ "type": "Microsoft.Storage/storageAccounts", "name": name, "location": "northeurope" });
            account["tags"] = json!({ "note": awkward_text(rng) });
            account["properties"] =
                json!({ "values": { "one": awkward_value(rng, 3), "two": awkward_value(rng, 3) } });
            let mut policy = definition(name);
            policy["properties"]["policyType"] = "Custom".into();
            policy["properties"]["policyRule"]["if"]["equals"] = awkward_value(rng, 3);
            repo.put_resource(live(&group, account))
                .put_resource(live(CONNECTIVITY_ID, policy));
        }
        assert_round_trip(&repo);
        let names: Vec<_> = repo
            .files()
            .into_keys()
            .filter(|path| path.contains("/rg/microsoft.storage_"))
            .collect();
        assert_eq!(names.len(), NAMES.len() + 2, "seed {seed}: {names:#?}");
    }
}

#[test]
fn a_job_with_a_sku_at_two_levels_is_sent_and_exported_with_both() {
    const JOBS: &str = "Microsoft.StreamAnalytics/streamingjobs";
    let job = json!({
        "type": JOBS, "apiVersion": "2021-10-01-preview", "name": "job", "location": "northeurope",
        "sku": { "name": "StandardV2", "capacity": 10 }, "properties": { "sku": { "name": "Standard" } },
    });
    let repo = Repo::pulled_in_full();
    let run = repo
        .write_json(spare("job.json"), &template([job.clone()]))
        .deploy();
    assert_eq!(
        run.writes()[0].body["properties"]["template"]["resources"][0],
        job
    );
    repo.azsync(PULL).succeeds();
    let pulled = &repo.read_json(spare(&pulled_name(JOBS, "job")))["resources"][0];
    assert_eq!(
        (&pulled["sku"], &pulled["properties"]),
        (&job["sku"], &job["properties"])
    );
}
