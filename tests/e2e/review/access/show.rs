//! `azsync show`: the files, the values and the access of one resource or scope.

use super::*;

#[track_caller]
fn show(repo: &Repo, wanted: &str) -> Run {
    let run = repo.azsync(&["show", wanted]).succeeds();
    assert_eq!(run.requests, []);
    run
}

fn shown(run: &Run) -> &Value {
    &run.report["resources"][0]
}

#[test]
fn a_written_resource_has_its_owner_its_copy_its_values_and_inherited_access() {
    let repo = Repo::pulled_in_full();
    let mut on_table = grant("a", OWNER);
    on_table["scope"] = table_id("rt-new").into();
    on_table["dependsOn"] = json!(["rt-new"]);
    let mut file = named_table();
    file["resources"].as_array_mut().unwrap().push(on_table);
    repo.write_json(spare("a.json"), &file)
        .write_json(spare("a.parameters.json"), &naming("rt-new"))
        .deploy();
    repo.azsync(PULL).succeeds();

    let run = show(&repo, "RT-New");
    let copy = spare(&pulled_name(ROUTE_TABLES, "rt-new"));
    assert_eq!(shown(&run)["id"], table_id("rt-new"));
    assert_eq!(shown(&run)["type"], ROUTE_TABLES);
    assert_eq!(shown(&run)["path"], spare("a.json"));
    assert_eq!(shown(&run)["copies"], json!([copy]));
    assert_eq!(shown(&run)["body"]["location"], "northeurope");
    assert_eq!(
        access(&run),
        [
            "owner on rt-new",
            "contributor on contoso",
            "contributor on bbbbbbbb-bbb",
            "reader on 11111111-111"
        ]
    );
    assert_eq!(run.report["access"][0]["change"], Value::Null);
    assert_eq!(run.report["access"][0]["path"], spare("a.json"));
    for other in [&table_id("rt-new").to_uppercase(), "routeTables/rt-new"] {
        assert_eq!(show(&repo, other).report, run.report);
    }
    assert_eq!(access(&show(&repo, "rg-spare")).len(), 3);

    for format in ["text", "markdown"] {
        let view = repo
            .azsync_text(&["show", "rt-new", "--format", format])
            .succeeds();
        for part in [
            &spare("a.parameters.json"),
            &copy,
            "northeurope",
            "Owner",
            USER,
        ] {
            assert!(
                view.stdout.contains(part),
                "{format} lacks {part}: {}",
                view.stdout
            );
        }
    }
}

#[test]
fn scopes_roles_policy_and_inline_children_are_found_by_what_people_call_them() {
    let repo = Repo::pulled_in_full();
    let subnets = json!({ "subnets": [{ "name": "snet-new", "properties": {} }] });
    let network = json!({ "type": "Microsoft.Network/virtualNetworks", "apiVersion": "2024-05-01", "name": "net", "properties": subnets });
    repo.write_json(
        spare(&pulled_name("Microsoft.Network/virtualNetworks", "net")),
        &generated([network]),
    );
    for (wanted, ending) in [
        ("Corp Apps: Prod/01", APPS_ID),
        ("BBBBBBBB-bbbb-4bbb-8bbb-bbbbbbbbbbbb", APPS_ID),
        (APPS_ID, APPS_ID),
        ("platform: core/shared [eu]", PLATFORM_ID),
        ("Contoso", CONTOSO_ID),
        (" rg-spare ", SPARE_ID),
        ("network operator", "/c4420f10-d7dd-5d28-815a-22a22b754d47"),
        ("Cost center", "/policyAssignments/cost-center"),
        ("net/snet-new", "/subnets/snet-new"),
        ("/", "/"),
    ] {
        let run = show(&repo, wanted);
        assert!(
            text(&shown(&run)["id"]).ends_with(ending),
            "{wanted}: {}",
            shown(&run)
        );
    }
    let apps = show(&repo, APPS_ID);
    assert_eq!(shown(&apps)["path"], marker(APPS));
    assert_eq!(shown(&apps)["copies"], json!([marker(CORP)]));
}

#[test]
fn an_ambiguous_name_lists_the_candidates_and_an_unknown_one_says_so() {
    let repo = folders();
    repo.write_json(spare("a.json"), &table("rt"))
        .write_json(at(DATA, "a.json"), &table("rt"));
    let run = repo.azsync(&["show", "rt"]).fails_with("ambiguous-name");
    let candidates = json!([id(DATA_ID, ROUTE_TABLES, "rt"), table_id("rt")]);
    assert_eq!(run.diagnostic("ambiguous-name")["notes"], candidates);
    assert_eq!(run.report["resources"][1]["path"], spare("a.json"));

    repo.write(spare("broken.json"), "{");
    for wanted in ["nothing", &table_id("nothing"), "//", "*"] {
        let run = repo.azsync(&["show", wanted]).fails_with("not-found");
        assert_eq!(run.report["resources"], json!([]));
    }
    let run = repo.azsync(&["show", "nothing"]);
    assert_mentions(&run.diagnostic("not-found")["notes"][0], "broken.json");
}

#[test]
fn what_may_make_the_answer_untrue_is_said() {
    let repo = folders();
    let link = json!({ "mode": "Incremental", "templateLink": { "uri": "https://example.invalid/a.json" } });
    let linked = json!({ "type": "Microsoft.Resources/deployments", "apiVersion": "2024-03-01", "name": "linked", "properties": link });
    repo.write_json(spare("a.json"), &table("rt"))
        .write_json(spare("b.json"), &table("rt"))
        .write_json(at(APPS, "linked.json"), &template([linked]));
    assert_eq!(
        show(&repo, "rt").codes(),
        ["declared-twice", "partly-known"]
    );
    assert_eq!(show(&repo, CONNECTIVITY_ID).codes(), NOTHING);
}

#[test]
fn access_follows_what_pushes_did_since_the_last_pull() {
    let repo = pulled_with([live(PLATFORM_ID, grant("above", OWNER))]);
    repo.setting("Core.CustomTemplateResourceDeletion", true);
    repo.write_json(spare("a.json"), &template([grant("gone", READER)]))
        .deploy();
    repo.azsync(PULL).succeeds();
    repo.remove(spare("a.json"))
        .edit_json(marker(APPS), |file| {
            file["resources"][0]["name"] =
                APPS_ID.replace("/subscriptions", "contoso-platform").into()
        });
    repo.deploy();
    let found = access(&show(&repo, "rg-spare"));
    assert!(
        found.contains(&"owner on contoso-plat".to_owned()),
        "{found:?}"
    );
    assert!(
        !found.contains(&"reader on rg-spare".to_owned()),
        "{found:?}"
    );
    assert_eq!(show(&repo, "gone").codes(), ["stale"]);
}

#[test]
fn secrets_are_masked_and_the_rest_is_kept() {
    let repo = folders();
    let mut file = table("rt");
    file["parameters"] = json!({ "key": { "type": "securestring" } });
    file["resources"][0]["tags"] =
        json!({ "a": "[parameters('key')]", "adminPassword": "Hunter2-Hunter2!", "plain": "kept" });
    repo.write_json(spare("a.json"), &file).write_json(
        spare("a.parameters.json"),
        &parameters(json!({ "key": "s3cr3t-value" })),
    );
    let mut pulled = route_table("other");
    pulled["tags"] = json!({ "note": "it is s3cr3t-value" });
    repo.write_json(
        spare(&pulled_name(ROUTE_TABLES, "other")),
        &generated([pulled]),
    );
    assert_eq!(
        shown(&show(&repo, "rt"))["body"]["tags"],
        json!({ "a": "(secret)", "adminPassword": "(secret)", "plain": "kept" })
    );
    assert_eq!(
        shown(&show(&repo, "other"))["body"]["tags"]["note"],
        "it is (secret)"
    );
}
