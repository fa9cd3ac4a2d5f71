//! One stable sort for every type. The standard sort is compiled anew for each comparison, which
//! adds 6 kB of wasm each time. This one sorts positions through a trait object, so it is compiled
//! once, and then swaps the items into place.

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
        for (place, other) in swaps.into_iter().enumerate() {
            self.swap(place, other);
        }
    }
}

/// Plans a sort as swaps. For each place in turn, it says where that place's item is once the
/// places before it have been filled.
#[inline(never)]
fn swaps(length: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    // An item is known by the place that it started in.
    let mut place_of: Vec<usize> = (0..length).collect();
    let mut item_at = place_of.clone();
    let mut swaps = place_of.clone();
    swaps.sort_by(|a, b| compare(*a, *b));
    // Each entry starts as the item that belongs in its place, and becomes where to fetch it from.
    for (place, entry) in swaps.iter_mut().enumerate() {
        let from = place_of[*entry];
        let displaced = item_at[place];
        item_at[from] = displaced;
        place_of[displaced] = from;
        *entry = from;
    }
    swaps
}

/// Returns the items in order, without duplicates.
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
