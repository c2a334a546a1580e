//! What Azure refuses however long one waits.

use super::*;

#[test]
fn policy_objects_keep_their_definition_and_their_parameters() {
    let contoso = format!("{GROUPS}/contoso{AUTHORIZATION}");
    let other = format!("{contoso}/policyDefinitions/append-cost-center");
    for (id, expected) in [
        (
            format!("{APPS}{AUTHORIZATION}/policyAssignments/require-tag"),
            "400 InvalidPolicyDefinitionIdUpdate",
        ),
        (
            format!("{APPS}{AUTHORIZATION}/policyDefinitions/audit-unused"),
            "400 InvalidPolicyParameterUpdate",
        ),
        (
            format!("{contoso}/policySetDefinitions/baseline"),
            "400 InvalidPolicySetParameterUpdate",
        ),
    ] {
        let body = json!({ "properties": { "policyDefinitionId": other } });
        assert_eq!(Azure::new().put(&id, body).outcome(), expected);
    }
}

#[test]
fn a_pricing_and_an_assignment_of_microsofts_are_not_deleted() {
    let definition = format!("{AUTHORIZATION}/policyDefinitions/any");
    let body = json!({ "properties": { "policyDefinitionId": definition, "assignmentType": "SystemHidden" } });
    for (id, expected) in [
        ("Security/pricings/Arm", "405 MethodNotAllowed"),
        ("Authorization/policyAssignments/sys", "400 BadRequest"),
    ] {
        let (mut azure, id) = (Azure::new(), format!("{APPS}/providers/Microsoft.{id}"));
        azure.put(&id, body.clone());
        assert_eq!(azure.delete(&id).outcome(), expected);
    }
}

#[test]
fn an_eligibility_is_not_asked_for_twice() {
    let mut azure = Azure::new();
    let mut ask = |name: &str| {
        let id = format!("{SPARE}{AUTHORIZATION}/roleEligibilityScheduleRequests/{name}");
        let body = json!({ "properties": { "roleDefinitionId": "r", "principalId": "p", "requestType": "AdminAssign" } });
        azure.put(&id, body).outcome()
    };
    ask("first");
    assert_eq!(ask("first"), "409 Conflict");
    assert_eq!(ask("second"), "400 RoleAssignmentExists");
}
