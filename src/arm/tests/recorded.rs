//! The client against replies recorded from Azure, and requests recorded from the Azure CLI.

use serde_json::{Value, json};

use super::server::{Answer, Server, ok, raw};
use super::{GROUP, deployment, group, things};
use crate::arm::{Client, Deployment, GraphQuery, GraphScope, StackOptions, Unmanage};
use crate::id::Name;
use crate::json::Document;

fn load(name: &str) -> Value {
    let path = format!("{}/../shared/data/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// A recorded reply, with its links turned to the loopback server.
fn recorded(name: &str) -> Answer {
    let reply = &load(&format!("replies/{name}"))["response"];
    let local = |text: &str| text.replace("https://management.azure.com", "{url}");
    let body = if reply["body"].is_null() {
        String::new()
    } else {
        local(&reply["body"].to_string())
    };
    let answer = raw(reply["status"].to_string().parse().unwrap(), &body);
    let headers = reply["headers"]
        .as_object()
        .unwrap()
        .iter()
        .filter(|(name, _)| *name != "content-length");
    headers.fold(answer, |answer, (name, value)| {
        answer.header(name, &local(value.as_str().unwrap()))
    })
}

async fn replay(names: &[&str]) -> Client {
    Server::script(names.iter().map(|name| recorded(name)).collect())
        .await
        .client()
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn errors_of_every_shape_give_their_innermost_codes() {
    let cases: [(&str, u16, &[&str]); 7] = [
        (
            "delete-400-policy-definition-in-use",
            400,
            &["InvalidDeletePolicyDefinitionRequest"],
        ),
        (
            "delete-poll-409-resource-group-blocked",
            409,
            &["OperationNotAllowed"; 2],
        ),
        (
            "deployment-put-400-invalid-template",
            400,
            &["InvalidTemplate"],
        ),
        (
            "error-403-authorization-failed",
            403,
            &["AuthorizationFailed"],
        ),
        ("error-429-no-envelope", 429, &["429"]),
        (
            "graph-400-invalid-query",
            400,
            &["InvalidQuery", "ParserFailure"],
        ),
        (
            "role-assignment-400-principal-not-found",
            400,
            &["PrincipalNotFound"],
        ),
    ];
    for (name, status, codes) in cases {
        let error = replay(&[name]).await.get(&group(), "1").await.unwrap_err();
        assert_eq!(
            (error.status(), error.is_denied()),
            (Some(status), status == 403),
            "{name}"
        );
        assert_eq!(
            error
                .causes()
                .iter()
                .map(|cause| &cause.code)
                .collect::<Vec<_>>(),
            codes,
            "{name}"
        );
        assert!(
            error.causes().iter().all(|cause| !cause.message.is_empty()),
            "{name}"
        );
    }
    assert_eq!(
        replay(&["error-404-resource-not-found"])
            .await
            .get(&group(), "1")
            .await
            .unwrap(),
        None
    );
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn a_deployment_is_polled_at_the_url_that_azure_gave() {
    let answers = vec![
        recorded("deployment-put-201"),
        ok(json!({ "status": "Succeeded" })),
        recorded("deployment-get-succeeded"),
    ];
    let server = Server::script(answers).await;
    let deployed = server
        .client()
        .deploy(&deployment("/subscriptions/s1"))
        .await
        .unwrap();

    let listed = &load("replies/deployment-get-succeeded")["response"]["body"]["properties"]["outputResources"];
    assert_eq!(
        &json!(
            deployed
                .resources
                .iter()
                .map(|id| json!({ "id": id.as_str() }))
                .collect::<Vec<_>>()
        ),
        listed
    );
    let link = &load("replies/deployment-put-201")["response"]["headers"]["azure-asyncoperation"];
    assert_eq!(
        &format!("https://management.azure.com{}", server.seen()[1].target),
        link
    );
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn a_failed_deployment_gives_its_cause_from_itself_or_from_its_operations() {
    let mut vague = load("replies/deployment-get-failed")["response"]["body"].take();
    vague["properties"]["error"]["details"].take();
    for first in [recorded("deployment-get-failed"), ok(vague)] {
        let server = Server::script(vec![first, recorded("deployment-operations-failed")]).await;
        let error = server
            .client()
            .deploy(&deployment(GROUP))
            .await
            .unwrap_err();
        assert_eq!(
            error
                .causes()
                .iter()
                .map(|cause| &cause.code)
                .collect::<Vec<_>>(),
            ["InvalidParameter"]
        );
        assert_eq!(
            error.correlation_id(),
            Some("c72f8b24-f011-419f-a21e-13058255e6db")
        );
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn what_if_results_are_read() {
    let cases = [
        (
            "whatif-result-modify-nochange",
            "Modify tags.DeleteAfter tags.SecureTag, NoChange",
        ),
        (
            "whatif-result-policy-ignore",
            "NoChange, Modify properties.policyRule.if.equals, NoChange, Ignore, NoChange",
        ),
        (
            "whatif-result-vnet-subnets",
            "Modify properties.subnets, Modify location, Modify location",
        ),
    ];
    for (name, expected) in cases {
        let what_if = replay(&["whatif-202", name])
            .await
            .what_if(&deployment(GROUP))
            .await
            .unwrap();
        let lines = what_if.changes.into_iter().map(|one| {
            one.delta
                .iter()
                .fold(one.change, |line, delta| line + " " + &delta.path)
        });
        assert_eq!(lines.collect::<Vec<_>>().join(", "), expected);
    }
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn a_stack_ends_in_lower_case() {
    let mut stack = load("replies/stack-put-201")["response"]["body"].take();
    stack["properties"]["provisioningState"] = "succeeded".into();
    let server = Server::script(vec![
        recorded("stack-put-201"),
        recorded("stack-operation-status"),
        ok(stack),
    ])
    .await;
    server
        .client()
        .deploy_stack(&deployment(GROUP), &StackOptions::default())
        .await
        .unwrap();
    assert_eq!(server.seen().len(), 3);
    let stack = server.client().stack(&group()).await.unwrap().unwrap();
    assert_eq!(
        stack.options,
        StackOptions {
            on_unmanage: Unmanage::DeleteAll,
            ..Default::default()
        }
    );
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn the_tenants_outline_is_read() {
    let tenant = replay(&["mg-list"]).await.tenant_id().await.unwrap();
    assert_eq!(
        tenant,
        Some(Name::new("c7a87cda-9a66-4920-b0f8-869baa04efe0"))
    );

    let group = replay(&["mg-get-expand-recurse"])
        .await
        .hierarchy(&Name::new("x"))
        .await
        .unwrap();
    assert_eq!(group.parent, Some(Name::new("testcligetgroup1")));
    assert_eq!(group.groups[0].groups[0].name.as_str(), "testcligetgroup4");

    let subscription = replay(&["subscriptions-list"])
        .await
        .subscriptions()
        .await
        .unwrap()
        .remove(0);
    assert_eq!(
        [subscription.state, subscription.quota_id],
        ["Enabled", "Internal_2014-09-01"]
    );

    let version = replay(&["provider-get"])
        .await
        .api_version("Microsoft.Maps/accounts")
        .await
        .unwrap();
    assert_eq!(version.as_deref(), Some("2021-02-01"));
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn lists_and_graph_pages_arrive_whole() {
    for name in [
        "locks-list-subscription",
        "role-assignments-list",
        "pim-eligibility-schedules.spec",
    ] {
        let items = replay(&[name]).await.list(things()).await.unwrap();
        assert_eq!(
            json!(items),
            load(&format!("replies/{name}"))["response"]["body"]["value"]
        );
    }
    let query = GraphQuery {
        query: "resources".into(),
        scope: GraphScope::ManagementGroups(vec![Name::new("m")]),
    };
    let server = Server::script(vec![
        recorded("graph-next-page"),
        recorded("graph-object-array"),
    ])
    .await;
    let mut rows = Vec::new();
    assert!(
        server
            .client()
            .graph(&query, |page| rows.extend(page))
            .await
            .unwrap()
            .complete
    );
    assert_eq!(rows.len(), 3 + 20);
    let token = &load("replies/graph-next-page")["response"]["body"]["$skipToken"];
    assert_eq!(&server.seen()[1].json()["options"]["$skipToken"], token);
}

#[tokio::test]
#[ignore = "needs ../shared"]
async fn requests_mean_the_same_as_the_azure_clis() {
    for name in [
        "group-create",
        "sub-create",
        "mg-create",
        "tenant-create",
        "group-what-if",
        "stack-group-create",
    ] {
        let requests = load(&format!("az-requests/{name}"))["requests"].take();
        let is_main = |request: &&Value| {
            request["method"] == "PUT" || request["url"].to_string().contains("/whatIf")
        };
        let theirs = requests.as_array().unwrap().iter().find(is_main).unwrap();
        // The Azure CLI splices the template file in after a key without quotes.
        let text = theirs["body"]
            .as_str()
            .unwrap()
            .replace(" template:", r#" "template":"#);
        let mut body = Document::parse(name, text.as_bytes()).unwrap().value;
        let url = theirs["url"].as_str().unwrap();
        let scope = url.split("/providers/Microsoft.Resources/").next().unwrap();
        let deployment = Deployment {
            template: body["properties"]["template"].clone(),
            parameters: body["properties"]["parameters"]
                .as_object()
                .unwrap()
                .clone(),
            ..deployment(if scope.is_empty() { "/" } else { scope })
        };

        let server = Server::script(vec![ok(json!({ "status": "Succeeded" }))]).await;
        match name {
            "group-what-if" => {
                body["properties"]["validationLevel"] = "ProviderNoRbac".into();
                server.client().what_if(&deployment).await.map(drop)
            }
            "stack-group-create" => {
                body.as_object_mut().unwrap().remove("tags");
                server
                    .client()
                    .deploy_stack(&deployment, &StackOptions::default())
                    .await
                    .map(drop)
            }
            _ => server.client().deploy(&deployment).await.map(drop),
        }
        .unwrap();
        let ours = &server.seen()[0];
        assert_eq!(
            (ours.target.to_lowercase(), ours.json()),
            (url.to_lowercase(), body),
            "{name}"
        );
    }
}
