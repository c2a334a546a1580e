//! A password is found in any shape, and what only stands in for one is not.

use super::*;

const PASSWORDS: [&str; 15] = [
    "$tr0ng-x9",
    "@dmin-x9",
    "<a-x9",
    "{a-x9",
    "[a-x9]",
    "%a-x9",
    "(a-x9)",
    "pa$$x9",
    "a*b#x9",
    "a@b-x9",
    "+ä-x9",
    "@dmin(1)x9",
    "a/b-x9",
    "12345#x9",
    "12/x9",
];

const STAND_INS: [&str; 18] = [
    "",
    "[parameters('x')]",
    "[[parameters('x')]",
    "@Microsoft.KeyVault(SecretUri=https://v.example/secrets/x)",
    "@Microsoft.KeyVault(VaultName=v;SecretName=x)",
    "@{parameters('x')}",
    "@pipeline().parameters.x",
    "${var}",
    "${{ secrets.X }}",
    "$(var)",
    "$DB_PASSWORD",
    "$env:X",
    "%DB_PASSWORD%",
    "{{named}}",
    "#{token}#",
    "{0}",
    "{your_password}",
    "<password>",
];

/// The forms in which a body holds a password, which is `X` in them.
fn forms() -> [Value; 22] {
    [
        json!({ "adminPassword": "X" }),
        json!({ "DB_PASSWORD": "X" }),
        json!({ "sqlPassword": { "value": "X" } }),
        json!({ "env": [{ "name": "DB_PASSWORD", "value": "X" }] }),
        json!([{ "Value": "X", "Name": "mysql-pwd" }]),
        json!({ "sqlPassword": { "type": "String", "defaultValue": "X" } }),
        json!([{ "name": "TOKEN", "secureValue": "X" }]),
        json!(r#"{ "user": "ops", "password" : "X" }"#),
        json!(r#"[[{"name": "DB_PASSWORD", "value": "X"}]"#),
        json!("Password=X"),
        json!("DB_PASSWORD=X"),
        json!("mysql -u ops --password=X"),
        json!("Endpoint=e;ClientSecret=X;"),
        json!("cache.example:6380,password=X,ssl=True"),
        json!("Server=db;User ID=ops;Password=X;"),
        json!("Server=db; User ID=ops; Password = X"),
        json!("Server=db;Password=\"X\";"),
        json!("Password='X';Server=db"),
        json!("host=db user=ops password=X sslmode=require"),
        json!("jdbc:postgresql://db:5432/o?user=ops&password=X"),
        json!("postgres://ops:X@db.example/orders"),
        json!("postgres://ops@server:X@db.example"),
    ]
}

fn filled(form: &Value, password: &str) -> Value {
    serde_json::from_str(&form.to_string().replace('X', password)).unwrap()
}

#[test]
fn a_password_is_found_whatever_it_starts_with() {
    for form in forms() {
        for password in PASSWORDS {
            let body = filled(&form, password);
            assert_eq!(find(&body).len(), 1, "{body}");
        }
    }
}

#[test]
fn a_password_that_looks_like_a_program_is_found_where_no_program_is() {
    for text in [
        "Password==x9",
        "Server=db;Password==x9;",
        "a:1,password=f(x9)",
        "UID=a;PWD=/x9",
    ] {
        assert_eq!(find(&json!(text)).len(), 1, "{text}");
    }
    assert_eq!(find(&json!({ "exchangePassword": "14" })).len(), 1);
}

#[test]
fn what_stands_in_for_a_password_is_none() {
    for form in forms() {
        for stand_in in STAND_INS {
            let body = filled(&form, stand_in);
            // Without a value, the key takes the next word for one.
            let runs_on = ["password= sslmode", "password=,ssl"];
            if !runs_on.iter().any(|text| body.to_string().contains(text)) {
                assert_eq!(find(&body), [], "{body}");
            }
        }
    }
}

#[test]
fn what_builds_or_mentions_a_password_is_none() {
    for body in [
        json!("[concat('Server=db;Password=', parameters('p'), ';')]"),
        json!("[concat('Server=db;Password=\"',parameters('p'),'\";')]"),
        json!("[concat('Server=db;Pwd={', parameters('p'), '};')]"),
        json!("[format('Server={0};Password=''{1}'';', 'a', parameters('p'))]"),
        json!("[concat('postgres://ops:',parameters('p'),'@db')]"),
        json!("connect(\"Server=db;Password=\" + password + \";\")"),
        json!(
            "Logs | where User == 'a' and Password == 'b' | extend A = 1, Password = tostring(b)"
        ),
        json!("Logs | extend a=1, Password=tostring(x.p) | project User, Pwd=split(x, ':')[1]"),
        json!("Logs | where db_password=='a' or Password=='b'"),
        json!([
            "PWD=/app",
            "--ask-password=true",
            "ROTATE_PASSWORD=quarterly"
        ]),
        json!([
            "https://api:8443/users/me@a.example",
            "amqp://a.example:5671/me@a"
        ]),
        json!({ "PromptUserToChangePassword": { "value": "14" }, "secretNameForPassword": "vm" }),
        json!({ "forgotPassword": "Forgot your password?", "RotatePassword": "quarterly" }),
        json!("Audits machines on which password = empty"),
        json!("https://x.example:443?mail=a@b.example"),
        json!("The file starts with -----BEGIN PRIVATE KEY----- and is in PEM form"),
        json!({ "field": "Microsoft.Compute/virtualMachines/osProfile.adminPassword", "exists": "true" }),
        json!({ "effectForBlankPassword": { "value": "AuditIfNotExists" }, "requirePassword": "true" }),
        json!([{ "name": "PWD", "value": "/app" }, { "name": "PASSWORD_LENGTH", "value": "12" }]),
        json!({ "name": "DB_PASSWORD", "secretRef": "db" }),
        json!({ "password": "https://v.vault.azure.net/secrets/db" }),
    ] {
        assert_eq!(find(&body), [], "{body}");
    }
}

#[test]
fn a_message_loses_all_of_a_password() {
    for (message, expected) in [
        (
            "bad: Server=db;Password=\"a; b\"\"c\";Pooling=1",
            "bad: Server=db;(secret);Pooling=1",
        ),
        (
            "Driver={a};Pwd={a}};b};Uid=ops",
            "Driver={a};(secret);Uid=ops",
        ),
        (
            "no postgres://ops:a@b$@db/x here",
            "no postgres://(secret)@db/x here",
        ),
        (
            "-----BEGIN PRIVATE KEY----- bm90 -----END PRIVATE KEY-----",
            "(secret)",
        ),
    ] {
        let mut text = message.to_owned();
        redactor(&[]).text(&mut text);
        assert_eq!(text, expected);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn real_files_hold_only_the_secrets_that_they_are_known_to() {
    let data = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data");
    let (mut files, mut found) = (0, Vec::new());
    let walk = |folder| walkdir::WalkDir::new(data.join(folder)).sort_by_file_name();
    for entry in ["real", "azops"].into_iter().flat_map(walk) {
        let path = entry.unwrap().into_path();
        let bytes = std::fs::read(&path).unwrap_or_default();
        let Ok(document) = json::Document::parse("", &bytes) else {
            continue;
        };
        files += 1;
        let name = path.strip_prefix(&data).unwrap().display();
        let secrets = find(&document.value).into_iter();
        found.extend(secrets.map(|(at, _)| format!("{name}: {at}")));
    }
    assert!(files > 400, "{files}");
    // Microsoft's sample gives its script a made-up password in clear.
    let sample = "real/docs-samples/deployment-script/deploymentscript-basic-cli.json: \
        resources[0].properties.environmentVariables[1].secureValue";
    assert_eq!(found, [sample], "{files} {found:#?}");
}
