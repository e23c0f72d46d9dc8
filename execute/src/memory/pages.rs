//! An array without bounds, of which only the parts that were written take room.

use std::collections::BTreeMap;
use std::ops::Range;

const PAGE: i64 = 32;

/// One `T` for each offset.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pages<T> {
    pages: BTreeMap<i64, Box<[T; PAGE as usize]>>,
    /// What an offset holds until it is written.
    blank: T,
}

impl<T: Clone> Pages<T> {
    pub(crate) fn filled(blank: T) -> Self {
        Self {
            pages: BTreeMap::new(),
            blank,
        }
    }

    pub(crate) fn get(&self, offset: i64) -> &T {
        match self.pages.get(&offset.div_euclid(PAGE)) {
            Some(page) => &page[offset.rem_euclid(PAGE) as usize],
            None => &self.blank,
        }
    }

    pub(crate) fn read(&self, range: Range<i64>) -> impl Iterator<Item = &T> {
        let mut page = None;
        let start = range.start;
        range.map(move |offset| {
            let within = offset.rem_euclid(PAGE) as usize;
            if within == 0 || offset == start {
                page = self.pages.get(&offset.div_euclid(PAGE));
            }
            page.map_or(&self.blank, |page| &page[within])
        })
    }

    pub(crate) fn write(&mut self, mut offset: i64, values: impl IntoIterator<Item = T>) {
        let mut values = values.into_iter().peekable();
        while values.peek().is_some() {
            let blank = || Box::new(std::array::from_fn(|_| self.blank.clone()));
            let page = self
                .pages
                .entry(offset.div_euclid(PAGE))
                .or_insert_with(blank);
            let slots = &mut page[offset.rem_euclid(PAGE) as usize..];
            offset += slots.len() as i64;
            for (slot, value) in slots.iter_mut().zip(&mut values) {
                *slot = value;
            }
        }
    }

    /// The values at some offsets, to change.
    pub(crate) fn slots(&mut self, range: Range<i64>) -> impl Iterator<Item = &mut T> {
        let pages = range.start.div_euclid(PAGE)..(range.end + PAGE - 1).div_euclid(PAGE);
        for page in pages.clone() {
            self.pages
                .entry(page)
                .or_insert_with(|| Box::new(std::array::from_fn(|_| self.blank.clone())));
        }
        let all = self
            .pages
            .range_mut(pages)
            .flat_map(|(_, page)| page.iter_mut());
        all.skip(range.start.rem_euclid(PAGE) as usize)
            .take((range.end - range.start) as usize)
    }

    /// Ascending ranges that cover every offset that was written.
    pub(crate) fn written(&self) -> impl DoubleEndedIterator<Item = Range<i64>> {
        self.pages.keys().map(|page| page * PAGE..(page + 1) * PAGE)
    }
}
