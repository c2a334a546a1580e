//! Custom roles that are widened or narrowed.

use super::*;

const NETWORK_OPERATOR: &str = "c4420f10-d7dd-5d28-815a-22a22b754d47";

fn file_of(repo: &Repo, role: &str) -> String {
    let mut files = repo.files().into_keys();
    files
        .find(|file| file.ends_with(&pulled_name(ROLES, role)))
        .unwrap()
}

fn allow(repo: &Repo, role: &str, actions: &[&str]) {
    set(
        repo,
        &file_of(repo, role),
        "permissions",
        json!([{ "actions": actions }]),
    );
}

#[test]
fn a_changed_role_is_told_for_each_holder() {
    let repo = pulled_with([]);
    // A holder that only a pull since the last push has told of.
    repo.put_resource(live(SPARE_ID, grant("a", NETWORK_OPERATOR)));
    repo.azsync(PULL).succeeds();
    allow(
        &repo,
        NETWORK_OPERATOR,
        &["Microsoft.Network/*", "Microsoft.Authorization/*"],
    );
    repo.write_json(
        at(DATA, "new.json"),
        &template([grant("b", NETWORK_OPERATOR)]),
    );
    let plan = assert_alters(
        &repo,
        &[
            "grant network operator on rg-data",
            "widen network operator on aaaaaaaa-aaa",
            "widen network operator on rg-spare",
        ],
    );
    let entries = plan.report["access"].as_array().unwrap();
    assert!(entries.iter().all(|entry| entry["privileged"] == true));
    assert_eq!(entries[2]["principal"], USER);
    assert_eq!(
        entries[2]["because"],
        "the role gains `Microsoft.Authorization/*`"
    );
    assert_eq!(entries[2]["path"], file_of(&repo, NETWORK_OPERATOR));

    allow(&repo, NETWORK_OPERATOR, &["Microsoft.Network/*"]);
    repo.remove(spare(&pulled_name(GRANTS, "a")));
    assert_alters(
        &repo,
        &[
            "narrow network operator on aaaaaaaa-aaa",
            "narrow network operator on rg-data",
            "revoke network operator on rg-spare",
        ],
    );
}

#[test]
fn a_role_that_nobody_is_known_to_hold_is_still_told_of() {
    let (repo, data_reader) = (pulled_with([]), "fb205c34-0cb6-5361-9e27-98369c5ac518");
    allow(
        &repo,
        data_reader,
        &["Microsoft.Sql/*/read", "Microsoft.Sql/servers/read"],
    );
    assert_alters(&repo, &[]);
    allow(&repo, data_reader, &["Microsoft.Web/*/read"]);
    let plan = assert_alters(
        &repo,
        &[
            "widen data reader on rg-data",
            "narrow data reader on rg-data",
        ],
    );
    assert_eq!(plan.report["access"][0]["principal"], Value::Null);
}
