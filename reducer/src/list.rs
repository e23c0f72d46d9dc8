//! Reduces a list, such as the flags of a command.

use itertools::Itertools;

use crate::search::Search;

/// As few of `items`, in their order, as still are `interesting`.
pub fn reduce_list<T: Clone + Sync>(
    items: &[T],
    interesting: impl Fn(&[T]) -> bool + Sync,
) -> Vec<T> {
    // The search works on texts, so a candidate is the positions that it keeps.
    let chosen = |positions: &str| -> Vec<T> {
        positions
            .split(' ')
            .filter_map(|position| items.get(position.parse::<usize>().ok()?).cloned())
            .collect()
    };
    let oracle = |positions: &str| interesting(&chosen(positions));
    let mut search = Search::new(&oracle, (0..items.len()).join(" "));
    search.delta(|positions, chooser| {
        positions
            .split_whitespace()
            .filter(|_| !chooser.take())
            .join(" ")
    });
    chosen(search.best())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_needed_stays_and_keeps_its_order() {
        let items: Vec<u32> = (0..40).rev().collect();
        assert_eq!(
            reduce_list(&items, |kept| kept.contains(&7) && kept.contains(&31)),
            [31, 7]
        );
        assert!(reduce_list(&items, |_| true).is_empty());
    }
}
