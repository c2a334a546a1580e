//! Fits a document into a number of bytes by leaving out whole items, the least important first.

use crate::report::text::count;

/// Room for the sentence that says what was left out.
const NOTICE: usize = 400;

/// What is kept first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Alert,
    Deletion,
    /// Privileged access and what stays behind, beyond the first few.
    Effect,
    Modification,
    /// The values that a plan changes or deletes.
    Difference,
    /// Also the other access, and the policy of a move, beyond the first few.
    Creation,
    Warning,
    /// A row of a pull, or one of a plan that shows no difference.
    Row,
    Extra,
    Detail,
}

/// Items of one sort. The head and the tail appear only around at least one item.
pub struct Section {
    /// What an item is called, when some are left out.
    pub noun: &'static str,
    pub head: String,
    pub items: Vec<(Rank, String)>,
    pub tail: &'static str,
}

impl Section {
    pub fn new(noun: &'static str, items: impl IntoIterator<Item = (Rank, String)>) -> Self {
        Self {
            noun,
            head: String::new(),
            items: items.into_iter().collect(),
            tail: "",
        }
    }

    pub fn between(self, head: impl Into<String>, tail: &'static str) -> Self {
        Self {
            head: head.into(),
            tail,
            ..self
        }
    }

    /// Puts all of it into a fold. `summary` is HTML.
    pub fn folded(self, summary: &str) -> Self {
        let head = format!("<details><summary>{summary}</summary>\n\n{}", self.head);
        self.between(head, "\n</details>\n")
    }
}

/// The title and the notice are always there, so `budget` must have room for them.
pub fn fit(title: &str, sections: &[Section], budget: usize) -> String {
    let kept = choose(sections, budget.saturating_sub(title.len() + NOTICE));
    let mut page = format!("{title}\n");
    let mut left_out: Vec<(&str, usize)> = Vec::new();
    for (section, kept) in sections.iter().zip(kept) {
        let dropped = kept.iter().filter(|kept| !**kept).count();
        match left_out.iter_mut().find(|(noun, _)| *noun == section.noun) {
            Some((_, number)) => *number += dropped,
            None if dropped > 0 => left_out.push((section.noun, dropped)),
            None => {}
        }
        if dropped < kept.len() {
            let items = section.items.iter().zip(kept).filter(|(_, kept)| *kept);
            page.extend(["\n", &section.head]);
            page.extend(items.map(|(item, _)| item.1.as_str()));
            page.push_str(section.tail);
        }
    }
    if !left_out.is_empty() {
        let left_out = Vec::from_iter(left_out.iter().map(|&(noun, number)| count(number, noun)));
        page += &format!(
            "\n**Left out for lack of room:** {}. The JSON report is complete.\n",
            left_out.join(", ")
        );
    }
    page
}

fn choose(sections: &[Section], mut room: usize) -> Vec<Vec<bool>> {
    let mut kept: Vec<_> = sections
        .iter()
        .map(|section| vec![false; section.items.len()])
        .collect();
    let mut opened = vec![false; sections.len()];
    let mut order = Vec::new();
    for (at, section) in sections.iter().enumerate() {
        order.extend(
            section
                .items
                .iter()
                .enumerate()
                .map(|(index, item)| (item.0, at, index)),
        );
    }
    order.sort_unstable();
    for (rank, at, index) in order {
        let section = &sections[at];
        let frame = if opened[at] {
            0
        } else {
            1 + section.head.len() + section.tail.len()
        };
        match room.checked_sub(frame + section.items[index].1.len()) {
            Some(rest) => (room, opened[at], kept[at][index]) = (rest, true, true),
            // One huge diff need not crowd out the small ones after it.
            None if matches!(rank, Rank::Difference | Rank::Detail) => {}
            None => break,
        }
    }
    kept
}
