//! A pull that cannot finish leaves whole files, and the next one repairs the tree.
#![cfg(unix)]

use super::*;

/// Pulls under a limit on the size of files. Past it the process is killed, unless it ignores the signal.
fn pull_with_little_room(repo: &Repo, prelude: &str) -> Run {
    let script = format!("{prelude} ulimit -f 4; exec \"$0\" pull --format json");
    repo.run(
        repo.program("sh")
            .args(["-c", &script, env!("CARGO_BIN_EXE_azsync")]),
    )
}

#[test]
fn a_pull_that_is_killed_or_has_no_room_in_the_middle_of_a_file_is_repaired() {
    let whole = Repo::pulled_in_full().files();
    for (prelude, code) in [("", None), ("trap '' XFSZ;", Some(1))] {
        let mut repo = Repo::new();
        repo.pull_everything().commit();
        repo.serve();
        assert_eq!(pull_with_little_room(&repo, prelude).code, code);
        let mut written = repo.files();
        written.remove("root/.azsync-pull.tmp");
        assert!((2..whole.len()).contains(&written.len()));
        assert!(
            written
                .iter()
                .all(|(path, content)| whole[path] == *content)
        );

        repo.azsync(PULL).succeeds();
        assert_eq!(repo.files(), whole);
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
    }
}
