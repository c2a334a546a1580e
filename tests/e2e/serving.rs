//! `azsync sandbox` and `--sandbox`.

use crate::support::*;

#[test]
fn a_served_sandbox_answers_until_it_is_stopped() {
    let mut repo = Repo::new();
    assert!(repo.serve().starts_with("http://127.0.0.1:"));
    let run = repo.azsync(&["doctor"]).succeeds();
    assert!(
        run.requests
            .iter()
            .any(|request| request.path == "/subscriptions"),
        "{:?}",
        run.requests
    );
    repo.stop_serving();
    assert!(repo.resource(HUB_ID).is_some());
}

#[test]
fn a_port_that_is_taken_is_an_error() {
    let repo = Repo::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    repo.azsync(&["sandbox", "../tenant.json", "--port", &port])
        .fails_with("sandbox-port");
}

#[test]
fn a_relative_tenant_file_starts_at_the_directory_given() {
    let repo = Repo::new();
    repo.write("deep/er/file", "");
    let doctor = |file| {
        repo.run(&mut repo.bare_command(&[
            "-C",
            "deep/er",
            "--sandbox",
            file,
            "--format=json",
            "doctor",
        ]))
    };
    doctor("../../../tenant.json").succeeds();
    doctor("../tenant.json").fails_with("sandbox-file");
    assert_eq!(repo.stray_connections(), 0);
}
