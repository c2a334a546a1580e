use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const GROUP: &str = "/subscriptions/s/resourceGroups/Net";

fn id(text: &str) -> ResourceId {
    text.parse().unwrap()
}

#[test]
fn case_is_kept_and_ignored() {
    assert_eq!(
        id("/SUBSCRIPTIONS/S/resourcegroups/FÖRSÖK"),
        id("/subscriptions/s/resourceGroups/försök")
    );
    assert_eq!(id(GROUP).to_string(), GROUP);
}

#[test]
fn a_lock_on_a_subnet_knows_what_it_lies_within() {
    let subnet = ResourceId::below(
        GROUP,
        "Microsoft.Network/virtualNetworks/subnets",
        "hub/app",
    )
    .unwrap();
    let lock = ResourceId::below(subnet.as_str(), "Microsoft.Authorization/locks", "keep").unwrap();
    let names: Vec<_> = lock.ancestors().map(|id| id.full_name()).collect();
    assert_eq!(names, ["hub/app", "hub", "Net", "s"]);
    assert_eq!(lock.resource_type(), "Microsoft.Authorization/locks");
    assert_eq!(lock.scope(), GROUP.parse().unwrap());
    assert_eq!((lock.parent(), lock.base()), (None, Some(subnet)));
}

#[test]
fn a_longer_name_is_not_within_a_shorter_one() {
    assert!(!id(&format!("{GROUP}work")).is_within(&id(GROUP)));
    assert!(id(GROUP).is_within(&id("/subscriptions/S")));
}

#[test]
fn scopes_round_trip() {
    for text in [
        "/",
        "/providers/Microsoft.Management/managementGroups/corp",
        "/subscriptions/s",
        GROUP,
    ] {
        assert_eq!(text.parse::<Scope>().unwrap().to_string(), text);
    }
}

#[test]
fn malformed_ids_are_refused() {
    for text in [
        "",
        "/",
        "subscriptions/s",
        "/subscriptions",
        "/subscriptions/..",
        "/a/b",
        "/subscriptions//resourceGroups/g",
        "/subscriptions/s/providers/A.B",
        "/providers/A.B/c/d/providers/E.F",
    ] {
        assert!(text.parse::<ResourceId>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn whatever_parses_is_rebuilt_from_its_parts(
        text in "(/subscriptions/s(/resourceGroups/g)?)?(/providers/A\\.B|/(providers|x|İ|\\.\\.|)/(n|providers|A\\.B)){0,6}"
    ) {
        if let Ok(id) = text.parse::<ResourceId>() {
            prop_assert!(id.ancestors().all(|outer| id.is_within(&outer)));
            if id.as_scope().is_none() {
                let base = id.base().map(|base| base.to_string()).unwrap_or_default();
                prop_assert_eq!(ResourceId::below(&base, &id.resource_type(), &id.full_name()), Ok(id));
            }
        }
    }
}
