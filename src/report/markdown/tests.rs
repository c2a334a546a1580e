use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::*;
use crate::diagnostic::{Code, Diagnostic};
use crate::report::{CommandName, samples};

/// What a document is made of, and its text outside code.
fn parse(text: &str) -> (Vec<String>, String) {
    let html_code = regex::Regex::new("<code>[^<>]*</code>").unwrap();
    let encoded_path = regex::Regex::new("^root/[A-Za-z0-9%/._-]+$").unwrap();
    let (mut structure, mut prose, mut in_block) = (Vec::new(), String::new(), false);
    for event in Parser::new_ext(text, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Code(_) => {}
            Event::Text(_) if in_block => {}
            Event::Text(text) => prose += &text,
            Event::Html(html) => structure.push(html_code.replace_all(&html, "").into_owned()),
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(encoded_path.is_match(&dest_url), "{dest_url}");
                structure.push("link".to_owned());
            }
            other => {
                in_block = matches!(other, Event::Start(Tag::CodeBlock(_)));
                structure.push(format!("{other:?}"));
            }
        }
    }
    (structure, prose)
}

fn assert_stays_text(name: &str) {
    for (report, harmless) in samples::all_naming(name)
        .iter()
        .zip(samples::all_naming("a1"))
    {
        let text = markdown(report, usize::MAX);
        let (structure, prose) = parse(&text);
        assert_eq!(
            structure,
            parse(&markdown(&harmless, usize::MAX)).0,
            "{text}"
        );
        assert!(
            !prose.contains("EVIL") && !prose.contains(['@', '`', '<', '#', '|']),
            "{text}"
        );
    }
}

#[test]
fn a_plan_leads_with_deletions_and_draws_the_order() {
    insta::assert_snapshot!(markdown(&samples::plan(), 60_000));
}

#[test]
fn a_failed_push_shows_outcomes_and_claims_no_blocked_deletion() {
    insta::assert_snapshot!(markdown(&samples::failed_push(), 60_000));
}

#[test]
fn a_pull_calls_out_removals_and_role_changes() {
    insta::assert_snapshot!(markdown(&samples::files(CommandName::Pull), 60_000));
}

#[test]
fn steps_that_wait_for_nothing_get_no_picture() {
    assert!(!markdown(&samples::large_plan(1), 60_000).contains("mermaid"));
}

#[test]
fn a_thousand_steps_fit_a_comment_that_keeps_every_deletion_and_counts_the_rest() {
    let text = markdown(&samples::large_plan(1000), 60_000);
    assert!((55_000..=60_000).contains(&text.len()), "{}", text.len());
    assert_eq!(text.matches("| **delete** |").count(), 100);
    let dropped = 900 - text.matches("| modify |").count();
    assert!(
        text.contains(&format!("room:** 900 property diffs, {dropped} changes.")),
        "{text}"
    );
}

#[test]
fn a_difference_is_kept_when_warnings_fill_the_room() {
    let mut report = samples::large_plan(1);
    let warning = |length| Diagnostic::warning(Code::Stale, "x".repeat(length));
    report.diagnostics.extend((200..300).map(warning));
    let text = markdown(&report, 2000);
    assert!(text.contains("+ properties.enforcementMode"), "{text}");
    assert!(text.contains(" warnings. The JSON report"), "{text}");
}

#[test]
fn no_budget_is_exceeded_or_leaves_a_block_open() {
    let report = samples::large_plan(40);
    for budget in (1000..14_000).step_by(97) {
        let text = markdown(&report, budget);
        assert!(text.len() <= budget);
        assert_eq!(
            text.matches("<details>").count(),
            text.matches("</details>").count()
        );
    }
}

#[test]
fn hostile_names_stay_text() {
    samples::HOSTILE.into_iter().for_each(assert_stays_text);
}

#[test]
fn a_name_reads_the_same_inside_a_table_cell() {
    for name in ["a|b", "a\\|b", "`a`", "a``b", " a ", "a\\"] {
        let text = format!("| h |\n| - |\n{}", table_row(&[code(name)]));
        let cells = Parser::new_ext(&text, Options::ENABLE_TABLES);
        let mut body = cells.skip_while(|event| *event != Event::End(TagEnd::TableHead));
        assert!(
            body.any(|event| event == Event::Code(name.into())),
            "{text}"
        );
    }
}

#[test]
fn a_name_cannot_leave_its_mermaid_label() {
    assert_eq!(
        escape::mermaid_label("a\"] <b>`%"),
        "a#34;#93; #60;b#62;#96;#37;"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_punctuation_stays_text(name in r"[ `|\\<>@#*_\[\]()!&:;~$\na-]{1,12}x") {
        assert_stays_text(&name);
    }
}
