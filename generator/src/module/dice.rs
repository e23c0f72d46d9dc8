//! Choices drawn from bytes. They never fail: once the bytes run out, each is the simplest one.

use std::ops::RangeInclusive;

use arbitrary::Unstructured;

/// A probability, in hundredths.
pub(crate) type Percent = u8;

pub(crate) struct Dice<'a, 'data>(pub(crate) &'a mut Unstructured<'data>);

impl Dice<'_, '_> {
    pub(crate) fn within(&mut self, range: RangeInclusive<u32>) -> u32 {
        let lowest = *range.start();
        if range.is_empty() {
            lowest
        } else {
            self.0.int_in_range(range).unwrap_or(lowest)
        }
    }

    /// A number in `range`, more often a small one.
    pub(crate) fn size(&mut self, range: &RangeInclusive<u32>) -> u32 {
        self.within(range.clone()).min(self.within(range.clone()))
    }

    pub(crate) fn chance(&mut self, percent: Percent) -> bool {
        let byte: u8 = self.0.arbitrary().unwrap_or(0);
        u32::from(u8::MAX - byte) * 100 < u32::from(percent) * 256
    }

    pub(crate) fn pick<'t, T>(&mut self, choices: &'t [T]) -> Option<&'t T> {
        self.0.choose(choices).ok()
    }

    /// One of a fixed list.
    pub(crate) fn one_of<T: Clone, const N: usize>(&mut self, choices: &[T; N]) -> T {
        self.pick(choices).unwrap_or(&choices[0]).clone()
    }

    /// About `count` of `choices`, and at least one if there is any.
    pub(crate) fn some_of<T: Clone>(
        &mut self,
        choices: &[T],
        count: &RangeInclusive<u32>,
    ) -> Vec<T> {
        (0..self.within(count.clone()).max(1))
            .filter_map(|_| self.pick(choices).cloned())
            .collect()
    }
}
