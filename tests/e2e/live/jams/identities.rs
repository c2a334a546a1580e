//! A grant that takes its principal from `reference()` follows that identity.

use super::*;

const SITES: &str = "Microsoft.Web/sites";

fn identity(name: &str) -> Value {
    json!({ "type": IDENTITIES, "apiVersion": "2023-01-31", "name": name, "location": "northeurope" })
}

fn site(identity: Value) -> Value {
    json!({ "type": SITES, "apiVersion": "2023-01-01", "name": "site", "location": "northeurope", "identity": identity, "dependsOn": ["a"] })
}

fn principal_of(name: &str) -> String {
    format!("reference(resourceId('{IDENTITIES}', '{name}'), '2023-01-31').principalId")
}

fn of_site(path: &str) -> String {
    format!("reference(resourceId('{SITES}', 'site'), '2023-01-01', 'full').identity.{path}")
}

/// Declares two identities, a site, and the grant `g` to the principal that an expression gives.
fn declare<'r>(repo: &'r Repo, site_identity: Value, principal: &str) -> &'r Repo {
    let mut granted = grant("g", READER);
    granted["properties"]["principalId"] = format!("[{principal}]").into();
    granted["dependsOn"] = json!(["a", "b", "site"]);
    let all = [identity("a"), identity("b"), site(site_identity), granted];
    repo.write_json(spare("a.json"), &template(all))
}

fn own() -> Value {
    json!({ "type": "SystemAssigned" })
}

/// The principal in one member of a resource in the spare group.
fn principal(repo: &Repo, kind: &str, name: &str, member: &str) -> String {
    text(&repo.resource(&id(SPARE_ID, kind, name)).unwrap()[member]["principalId"]).to_owned()
}

fn grantee(repo: &Repo) -> String {
    principal(repo, GRANTS, "g", "properties")
}

#[test]
fn a_grant_that_refers_to_another_identity_is_replaced_or_refused_with_a_remedy() {
    for may_delete in [true, false] {
        let repo = if may_delete { deleting() } else { folders() };
        declare(&repo, own(), &principal_of("a")).deploy();
        declare(&repo, own(), &principal_of("b"));
        if may_delete {
            assert_eq!(repo.deploy().deleted(), [grant_id("g")]);
        } else {
            let run = refused(&repo, "edit-refused");
            assert_mentions(&run.diagnostic("edit-refused")["hint"], "delete the grant");
            repo.remove_resource(&grant_id("g")).azsync(PUSH).succeeds();
        }
        assert_eq!(
            grantee(&repo),
            principal(&repo, IDENTITIES, "b", "properties")
        );
        touch(&repo, &spare("a.json"));
        assert_eq!(repo.deploy().deleted(), NOTHING);
    }
}

#[test]
fn a_grant_follows_an_identity_that_is_made_anew_and_the_others_are_named() {
    for (kind, name, member, expression) in [
        (IDENTITIES, "a", "properties", principal_of("a")),
        (SITES, "site", "identity", of_site("principalId")),
    ] {
        let repo = deleting();
        declare(&repo, own(), &expression).deploy();
        let old = grantee(&repo);
        let mut other = grant("other", READER);
        other["properties"]["principalId"] = old.clone().into();
        repo.put_resource(live(DATA_ID, other))
            .remove_resource(&id(SPARE_ID, kind, name));
        touch(&repo, &spare("a.json"));
        let push = repo.deploy();
        assert_eq!(push.deleted(), [grant_id("g")]);
        assert_mentions(
            &push.diagnostic("orphaned-grant")["message"],
            &id(DATA_ID, GRANTS, "other"),
        );
        assert_ne!(grantee(&repo), old);
        assert_eq!(grantee(&repo), principal(&repo, kind, name, member));
    }
}

#[test]
fn an_attached_identity_keeps_its_grant_even_if_its_holder_is_made_anew() {
    let repo = deleting();
    let attached = id(SPARE_ID, IDENTITIES, "a");
    let both = json!({ "type": "SystemAssigned, UserAssigned", "userAssignedIdentities": { &attached: {} } });
    let expression = of_site(&format!("userAssignedIdentities['{attached}'].principalId"));
    declare(&repo, both, &expression).deploy();
    touch(&repo, &spare("a.json"));
    assert_eq!(repo.deploy().deleted(), NOTHING);
    touch(
        repo.remove_resource(&id(SPARE_ID, SITES, "site")),
        &spare("a.json"),
    );
    assert_eq!(repo.deploy().deleted(), NOTHING);
}

#[test]
fn nothing_is_deleted_if_the_principal_may_come_from_elsewhere_or_from_nowhere() {
    let repo = deleting();
    declare(&repo, own(), &principal_of("a")).deploy();
    for expression in [
        format!("if(empty({}), '{USER}', deployer().objectId)", principal_of("b")),
        format!("reference({}, '2023-01-31').principalId", principal_of("b")),
        "reference(resourceId('Microsoft.Resources/deployments', 'm'), '2022-09-01').outputs.p.value".to_owned(),
        principal_of("typo"),
    ] {
        let preview = declare(&repo, own(), &expression).azsync(PREVIEW);
        assert_eq!(each(&preview, "action"), ["deploy"], "{expression}");
        assert!(!preview.codes().contains(&"edit-refused"), "{preview}");
    }
}

#[test]
fn a_grant_is_not_deleted_for_one_that_the_new_identity_has_already() {
    let repo = deleting();
    declare(&repo, own(), &principal_of("a")).deploy();
    let mut theirs = grant("theirs", READER);
    theirs["properties"]["principalId"] = principal(&repo, IDENTITIES, "b", "properties").into();
    repo.put_resource(live(SPARE_ID, theirs));
    refused(declare(&repo, own(), &principal_of("b")), "grant-exists");
}

#[test]
fn a_grant_in_a_module_with_symbolic_names_is_replaced_too() {
    let repo = deleting();
    let declare = |symbol: &str| {
        let mut granted = grant("g", READER);
        granted["properties"]["principalId"] =
            format!("[reference('{symbol}').principalId]").into();
        let mut inner = template([]);
        inner["languageVersion"] = "2.0".into();
        inner["resources"] =
            json!({ "first": identity("a"), "second": identity("b"), "grant": granted });
        let properties = json!({ "mode": "Incremental", "expressionEvaluationOptions": { "scope": "inner" }, "template": inner });
        let module = json!({ "type": "Microsoft.Resources/deployments", "apiVersion": "2022-09-01", "name": "m", "properties": properties });
        repo.write_json(spare("a.json"), &template([module]))
            .deploy()
    };
    declare("first");
    assert_eq!(declare("second").deleted(), [grant_id("g")]);
    assert_eq!(
        grantee(&repo),
        principal(&repo, IDENTITIES, "b", "properties")
    );
}
