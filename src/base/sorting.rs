//! One stable sort for every type. The library's is compiled anew for each comparison, at 6 kB of
//! wasm a time.

use std::cmp::Ordering;

pub trait Sorting<T> {
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }

    fn order(&mut self)
    where
        T: Ord,
    {
        self.order_by(T::cmp);
    }
}

impl<T> Sorting<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let swaps = swaps(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        swaps
            .into_iter()
            .enumerate()
            .for_each(|(place, other)| self.swap(place, other));
    }
}

/// For each place in turn, where its item is once the places before it have been filled by
/// swapping.
#[inline(never)]
fn swaps(length: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut places: Vec<usize> = (0..length).collect();
    let (mut wanted, mut items) = (places.clone(), places.clone());
    wanted.sort_by(|a, b| compare(*a, *b));
    for (place, item) in wanted.iter_mut().enumerate() {
        let (from, displaced) = (places[*item], items[place]);
        (items[from], places[displaced], *item) = (displaced, from, from);
    }
    wanted
}

/// Each once, in order.
pub fn distinct<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.order();
    items.dedup();
    items
}

/// Fills a tree item by item. `collect` would sort them first, and so bring in another copy of the
/// sort.
pub fn tree<C: Default + Extend<T>, T>(items: impl IntoIterator<Item = T>) -> C {
    let mut tree = C::default();
    tree.extend(items);
    tree
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_the_stable_sort_of_the_library() {
        for length in 0..200_u32 {
            let mut ours: Vec<_> = (0..length)
                .map(|place| ((place * place + 7 * length) % 13, place))
                .collect();
            let mut theirs = ours.clone();
            ours.order_by_key(|item| item.0);
            theirs.sort_by_key(|item| item.0);
            assert_eq!(ours, theirs);
        }
    }
}
