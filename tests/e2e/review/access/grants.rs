//! Grants that a push makes, alters and deletes.

use super::*;

const ALL: &[&str] = &["push", "--all", "--dry-run", "--offline"];

fn identity(name: &str) -> Value {
    json!({ "type": IDENTITIES, "apiVersion": "2023-01-31", "name": name, "location": "northeurope" })
}

fn principal_of(name: &str) -> String {
    format!("[reference(resourceId('{IDENTITIES}', '{name}'), '2023-01-31').principalId]")
}

fn for_identity(name: &str, role: &str, holder: &str) -> Value {
    let mut grant = with(grant(name, role), "principalId", principal_of(holder));
    grant["dependsOn"] = json!([holder]);
    with(grant, "principalType", "ServicePrincipal")
}

/// A module whose grant is named after a principal that only Azure knows.
fn module(role: &str) -> Value {
    let grant = grant(&format!("[guid(parameters('who'), '{role}')]"), role);
    let mut inner = template([with(grant, "principalId", "[parameters('who')]")]);
    inner["parameters"] = json!({ "who": { "type": "string" } });
    json!({
        "type": "Microsoft.Resources/deployments", "apiVersion": "2024-03-01", "name": "module", "dependsOn": ["app"],
        "properties": {
            "mode": "Incremental", "expressionEvaluationOptions": { "scope": "inner" },
            "parameters": { "who": { "value": principal_of("app") } }, "template": inner,
        },
    })
}

fn request(name: &str, request_type: &str, year: u32) -> Value {
    let expiration =
        json!({ "type": "AfterDateTime", "endDateTime": format!("{year}-01-01T00:00:00Z") });
    let properties = json!({ "principalId": USER, "roleDefinitionId": id("", ROLES, OWNER), "requestType": request_type, "scheduleInfo": { "expiration": expiration } });
    template([
        json!({ "type": REQUESTS, "apiVersion": "2020-10-01", "name": name, "properties": properties }),
    ])
}

#[test]
fn a_loop_of_grants_is_listed_with_the_privileged_first_and_only_once() {
    let repo = pulled_with([]);
    let mut looped = grant("[concat('g', copyIndex())]", READER);
    looped["copy"] = json!({ "name": "all", "count": 2 });
    let role =
        format!("[concat('/providers/{ROLES}/', createArray('{READER}', '{OWNER}')[copyIndex()])]");
    repo.write_json(
        spare("a.json"),
        &template([with(looped, "roleDefinitionId", role)]),
    );
    let plan = assert_alters(
        &repo,
        &["grant owner on rg-spare", "grant reader on rg-spare"],
    );
    assert_eq!(
        plan.report["access"][0],
        json!({
            "change": "grant", "role": "Owner", "principal": USER, "principalType": "User", "identityOf": null,
            "scope": SPARE_ID, "privileged": true, "eligible": false, "condition": null, "path": spare("a.json"), "because": null,
        })
    );

    touch(&repo, &spare("a.json"));
    assert_alters(&repo, &[]);
    assert_eq!(access(&repo.azsync(ALL).succeeds()), NOTHING);
    repo.azsync(PULL).succeeds();
    repo.rename(spare("a.json"), spare("b.json"));
    assert_alters(&repo, &[]);
}

#[test]
fn a_role_that_is_not_known_may_be_privileged() {
    let repo = folders();
    let other = "12345678-0000-4000-8000-000000000000";
    let secret = with(
        grant("c", READER),
        "roleDefinitionId",
        "[reference('x', '2023-01-31').role]",
    );
    repo.write_json(
        spare("a.json"),
        &template([grant("a", READER), grant("b", other), secret]),
    );
    let plan = repo.azsync(PLAN).succeeds();
    let found = plan.report["access"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(found.map(|entry| json!([entry["role"], entry["privileged"]]))),
        json!([["(unknown)", null], [other, null], ["Reader", false]])
    );
}

#[test]
fn an_edit_of_a_pulled_grant_is_told_by_what_it_means() {
    let repo = pulled_with([live(SPARE_ID, grant("old", READER))]);
    let file = spare(&pulled_name(GRANTS, "old"));
    set(&repo, &file, "description", "for audits");
    assert_alters(&repo, &[]);

    set(&repo, &file, "conditionVersion", "2.0");
    for (condition, change) in [
        (
            json!("@Resource[a] StringEquals 'x'"),
            Some("narrow reader on rg-spare"),
        ),
        (json!("@Resource[a]\n  StringEquals 'x'"), None),
        (
            json!("@Resource[a] StringEquals 'y'"),
            Some("widen reader on rg-spare"),
        ),
        (Value::Null, Some("widen reader on rg-spare")),
    ] {
        set(&repo, &file, "condition", condition);
        assert_alters(&repo, change.as_slice());
    }

    repo.edit_json(&file, |file| file["resources"][0]["name"] = "new".into());
    assert_alters(&repo, &[]);
    set(&repo, &file, "roleDefinitionId", id("", ROLES, OWNER));
    assert_alters(
        &repo,
        &["grant owner on rg-spare", "revoke reader on rg-spare"],
    );
    repo.remove(&file);
    let plan = assert_alters(&repo, &["revoke owner on rg-spare"]);
    assert_eq!(plan.report["access"][0]["path"], file);
}

#[test]
fn a_grant_that_stays_in_azure_is_not_revoked() {
    let repo = pulled_with([]);
    repo.write_json(
        spare("a.json"),
        &template([grant("a", OWNER), grant("b", READER)]),
    )
    .deploy();
    repo.write_json(spare("a.json"), &template([grant("b", READER)]));
    assert_alters(&repo, &[]);
    repo.remove(spare("a.json"));
    assert_alters(&repo, &[]);
    assert!(repo.resource(&id(SPARE_ID, GRANTS, "b")).is_some());
}

#[test]
fn a_grant_that_was_deleted_is_new_again_despite_its_stale_copy() {
    let repo = pulled_with([]);
    repo.setting("Core.CustomTemplateResourceDeletion", true);
    repo.write_json(spare("a.json"), &template([grant("a", OWNER)]))
        .deploy();
    repo.azsync(PULL).succeeds();
    repo.remove(spare("a.json"));
    assert_alters(&repo, &["revoke owner on rg-spare"]);
    repo.write_json(spare("a.json"), &template([grant("a", OWNER)]));
    assert_alters(&repo, &["grant owner on rg-spare"]);
}

#[test]
fn what_azure_holds_counts_where_it_is_read() {
    let repo = pulled_with([live(SPARE_ID, grant("old", READER))]);
    let (file, old) = (
        spare(&pulled_name(GRANTS, "old")),
        id(SPARE_ID, GRANTS, "old"),
    );
    repo.remove_resource(&old);
    let again = repo.azsync(&["push", &file]).succeeds();
    assert_eq!(access(&again), ["grant reader on rg-spare"]);

    repo.remove_resource(&old)
        .put_resource(live(SPARE_ID, grant("a", OWNER)));
    repo.remove(&file)
        .write_json(spare("a.json"), &template([grant("a", OWNER)]))
        .commit();
    assert_eq!(access(&repo.azsync(PLAN).succeeds()).len(), 2);
    assert_eq!(access(&repo.azsync(PREVIEW).succeeds()), NOTHING);
    assert_eq!(access(&repo.azsync(PUSH).succeeds()), NOTHING);
}

#[test]
fn a_result_has_only_the_grants_that_were_made() {
    let repo = pulled_with([]);
    let mut table = route_table("rt");
    table["dependsOn"] = json!(["a"]);
    let mut late = grant("b", OWNER);
    late["dependsOn"] = json!(["rt"]);
    let mut blocked = grant("c", OWNER);
    blocked["scope"] = table_id("rt").into();
    repo.write_json(
        spare("a.json"),
        &template([grant("a", READER), table, late]),
    )
    .write_json(spare("b.json"), &template([blocked]))
    .sandbox_option("failing", json!([table_id("rt")]))
    .commit();
    assert_eq!(access(&repo.azsync(PLAN).succeeds()).len(), 3);
    let failed = repo.azsync(PUSH).fails_with("deployment-failed");
    assert_eq!(each(&failed, "outcome"), ["failed", "blocked"]);
    assert_eq!(access(&failed), ["grant reader on rg-spare"]);

    repo.sandbox_option("failing", json!([]));
    let rest = repo.azsync(PUSH).succeeds();
    assert_eq!(
        access(&rest),
        ["grant owner on rg-spare", "grant owner on rt"]
    );
}

#[test]
fn an_identity_goes_by_its_resource_also_through_a_module() {
    let repo = pulled_with([]);
    let resources = |role| {
        template([
            identity("app"),
            for_identity("a", READER, "app"),
            module(role),
        ])
    };
    repo.write_json(spare("a.json"), &resources(OWNER));
    let plan = assert_alters(
        &repo,
        &["grant owner on rg-spare", "grant reader on rg-spare"],
    );
    for entry in plan.report["access"].as_array().unwrap() {
        assert_eq!(entry["identityOf"], id(SPARE_ID, IDENTITIES, "app"));
        assert_eq!(entry["principal"], Value::Null);
    }
    touch(&repo, &spare("a.json"));
    assert_alters(&repo, &[]);
    repo.write_json(
        spare("a.json"),
        &resources("b24988ac-6180-42a0-ab88-20f7382dd24c"),
    );
    assert_alters(&repo, &["grant contributor on rg-spare"]);
}

#[test]
fn a_stack_revokes_what_it_no_longer_declares_whether_named_or_not() {
    let repo = pulled_with([]);
    repo.write_json(
        spare("a.deploymentStacks.json"),
        &json!({ "actionOnUnmanage": "deleteResources", "denySettingsMode": "none" }),
    )
    .write_json(
        spare("a.json"),
        &template([identity("app"), grant("a", READER), module(OWNER)]),
    )
    .deploy();
    repo.write_json(spare("a.json"), &template([identity("app")]));
    assert_alters(
        &repo,
        &["revoke owner on rg-spare", "revoke reader on rg-spare"],
    );
}

#[test]
fn a_principal_that_a_pulled_file_records_goes_by_that_resource() {
    let repo = pulled_with([]);
    repo.edit_json(at(CONTOSO, &pulled_name(ASSIGNMENTS, "baseline")), |file| {
        file["resources"][0]["identity"]["principalId"] = USER.to_uppercase().into()
    });
    let grant = with(grant("a", READER), "principalType", "ServicePrincipal");
    repo.write_json(spare("a.json"), &template([grant]));
    let plan = repo.azsync(PLAN).succeeds();
    let entry = &plan.report["access"][0];
    assert_eq!(entry["identityOf"], id(CONTOSO_ID, ASSIGNMENTS, "baseline"));
    assert_eq!(entry["principal"], USER);
}

#[test]
fn a_secret_principal_is_not_shown() {
    let repo = folders();
    let mut file = template([with(
        grant("a", OWNER),
        "principalId",
        "[parameters('who')]",
    )]);
    file["parameters"] = json!({ "who": { "type": "securestring" } });
    repo.write_json(spare("a.json"), &file).write_json(
        spare("a.parameters.json"),
        &parameters(json!({ "who": USER })),
    );
    let plan = repo.azsync(PLAN).succeeds();
    assert_eq!(access(&plan), ["grant owner on rg-spare"]);
    assert!(!plan.stdout.contains(USER));
}

#[test]
fn eligibility_is_given_shortened_and_removed_by_requests() {
    let repo = pulled_with([]);
    repo.write_json(spare("a.json"), &request("first", "AdminAssign", 2102));
    let plan = assert_alters(&repo, &["grant owner on rg-spare"]);
    assert_eq!(plan.report["access"][0]["eligible"], true);
    touch(&repo, &spare("a.json"));
    assert_alters(&repo, &[]);
    repo.write_json(spare("a.json"), &request("second", "AdminUpdate", 2101));
    assert_alters(&repo, &["narrow owner on rg-spare"]);
    repo.write_json(spare("a.json"), &request("third", "AdminRemove", 2101));
    assert_alters(&repo, &["revoke owner on rg-spare"]);
}

#[test]
fn the_grants_in_a_deleted_group_go_with_it() {
    let repo = pulled_with([live(SPARE_ID, grant("old", READER))]);
    repo.setting("Core.DeletionSupportedResourceType", json!([GROUPS]));
    repo.remove(SPARE);
    let plan = assert_alters(&repo, &["revoke reader on rg-spare"]);
    assert_mentions(
        &plan.report["access"][0]["because"],
        "`rg-spare` is deleted",
    );
}

#[test]
#[ignore = "needs bicep"]
fn a_bicep_grant_on_a_resource_names_that_resource() {
    let repo = folders();
    let main = format!(
        "resource app '{IDENTITIES}@2023-01-31' = {{ name: 'app', location: 'northeurope' }}\n\
         module grants 'grants.bicep' = {{ name: 'grants', params: {{ who: app.properties.principalId }} }}\n"
    );
    let grants = format!(
        "param who string\n\
         resource table '{ROUTE_TABLES}@2024-05-01' existing = {{ name: 'rt' }}\n\
         resource all '{GRANTS}@2022-04-01' = [for role in ['{READER}', '{OWNER}']: {{\n\
         scope: table\nname: guid(who, role)\n\
         properties: {{ principalId: who, roleDefinitionId: subscriptionResourceId('{ROLES}', role) }}\n}}]\n"
    );
    repo.write(spare("main.bicep"), main)
        .write(spare("grants.bicep"), grants);
    let plan = repo.azsync(PLAN).succeeds();
    assert_eq!(access(&plan), ["grant owner on rt", "grant reader on rt"]);
    assert_eq!(
        plan.report["access"][0]["identityOf"],
        id(SPARE_ID, IDENTITIES, "app")
    );
}

#[test]
fn a_request_for_a_removal_hides_no_new_grant() {
    let repo = pulled_with([]);
    let removal = request("gone", "AdminRemove", 2101)["resources"][0].clone();
    let mut active = removal.clone();
    active["type"] = "Microsoft.Authorization/roleAssignmentScheduleRequests".into();
    let eligibility = request("new", "AdminAssign", 2101)["resources"][0].clone();
    for pair in [[grant("a", OWNER), active], [eligibility, removal]] {
        repo.write_json(spare("a.json"), &template(pair));
        assert_eq!(
            access(&repo.azsync(PLAN).succeeds()),
            ["grant owner on rg-spare", "revoke owner on rg-spare"]
        );
    }
}

#[test]
fn a_grant_of_the_older_type_counts_on_its_resource() {
    let repo = pulled_with([]);
    let older = |kind: &str, name: &str, role| {
        let mut older = grant(name, role);
        older["type"] = kind.into();
        older["dependsOn"] = json!(["rt"]);
        older
    };
    let whole_type = format!("{ROUTE_TABLES}/providers/roleAssignments");
    let mut table = route_table("rt");
    let nested = older(
        "providers/roleAssignments",
        "Microsoft.Authorization/b",
        READER,
    );
    table["resources"] = json!([nested]);
    let apart = older(&whole_type, "rt/Microsoft.Authorization/a", OWNER);
    repo.write_json(spare("a.json"), &template([table, apart]));
    assert_alters(&repo, &["grant owner on rt", "grant reader on rt"]);

    let name = "[concat(resourceGroup().tags.table, '/Microsoft.Authorization/c')]";
    let mut unnamed = grant(name, OWNER);
    unnamed["type"] = whole_type.into();
    repo.write_json(spare("b.json"), &template([unnamed]));
    let plan = repo.azsync(PLAN).succeeds();
    assert_eq!(access(&plan), ["grant owner on rg-spare"]);
    assert_mentions(&plan.report["access"][0]["because"], "one resource");
    let shown = access(&repo.azsync(&["show", SPARE_ID]).succeeds());
    assert!(shown.contains(&"owner on rg-spare".to_owned()), "{shown:?}");
}

#[test]
fn a_grant_that_is_declared_twice_is_listed_with_each_of_its_roles() {
    let repo = pulled_with([]);
    for (file, role) in [("a.json", OWNER), ("b.json", READER), ("c.json", READER)] {
        repo.write_json(spare(file), &template([grant("same", role)]));
    }
    assert_eq!(
        access(&repo.azsync(PLAN).succeeds()),
        ["grant owner on rg-spare", "grant reader on rg-spare"]
    );
    let shown = repo.azsync_text(PLAN).succeeds().stdout;
    let titles = ["Owner for user", "Reader for user"];
    assert_eq!(
        titles.map(|one| shown.matches(one).count()),
        [1, 2],
        "{shown}"
    );
}

#[test]
fn a_plan_warns_of_a_linked_template_that_it_sends_or_that_a_move_inherits_from() {
    let repo = pulled_with([]);
    let link = json!({ "mode": "Incremental", "templateLink": { "uri": "https://example.invalid/a.json" } });
    let linked = json!({ "type": "Microsoft.Resources/deployments", "apiVersion": "2024-03-01", "name": "linked", "location": "northeurope", "properties": link });
    let file = at(PLATFORM, "linked.json");
    repo.write_json(&file, &template([linked]));
    assert_eq!(repo.azsync(PLAN).diagnostic("partly-known")["path"], file);

    let base = repo.commit();
    super::moves::move_apps(&repo, "contoso-platform");
    let moved = repo.azsync(&[PLAN, &["--base", &base]].concat());
    assert_eq!(moved.diagnostic("partly-known")["path"], file);
}
