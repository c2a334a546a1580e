//! Clones that lack history or objects, or that belong to someone else.

use super::*;

/// A repository with a changed template, and a clone of it in `../clone`.
fn cloned(option: &str) -> Repo {
    let repo = folders();
    repo.write_json(spare("a.json"), &generated([definition("old")]))
        .commit();
    repo.remove(spare("a.json"))
        .write_json(spare("b.json"), &table("b"))
        .commit();
    repo.git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", repo.root().display());
    repo.git(&["clone", "--quiet", option, &origin, "../clone"]);
    repo
}

fn push_the_clone(repo: &Repo, arguments: &[&str]) -> Run {
    repo.azsync(&[&["push", "-C", "../clone"], arguments].concat())
}

#[test]
fn a_shallow_clone_is_refused_unless_no_history_is_needed() {
    let repo = cloned("--depth=1");
    let run = push_the_clone(&repo, &[])
        .fails_with("shallow-clone")
        .writes_nothing();
    assert_mentions(&run.diagnostic("shallow-clone")["hint"], "fetch-depth: 0");
    assert_eq!(
        push_the_clone(&repo, &[SPARE]).succeeds().deployed(),
        ["b.json"]
    );
}

#[test]
fn a_partial_clone_that_lacks_a_deleted_file_is_refused() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        push_the_clone(&cloned(filter), &[])
            .fails_with("partial-clone")
            .writes_nothing();
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs root, to give a folder away"]
fn another_users_clone_is_refused_until_git_trusts_it() {
    let repo = cloned("--no-hardlinks");
    let clone = repo.outside("clone").canonicalize().unwrap();
    std::os::unix::fs::chown(&clone, Some(65534), None).unwrap();
    push_the_clone(&repo, &[])
        .fails_with("foreign-owner")
        .writes_nothing();

    repo.git(&[
        "config",
        "--global",
        "--add",
        "safe.directory",
        clone.to_str().unwrap(),
    ]);
    assert_eq!(push_the_clone(&repo, &[]).succeeds().deployed(), ["b.json"]);
}
