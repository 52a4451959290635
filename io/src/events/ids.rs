//! Finding and ordering the ids of one event, quickly if they are as helixa writes them.

/// The place of an id among distinct ones in ascending order. Ids that count up without gaps need no search.
#[inline]
pub fn index_of(ids: &[u64], id: u64) -> Option<usize> {
    let without_gaps = id.wrapping_sub(*ids.first()?) as usize;
    if ids.get(without_gaps) == Some(&id) { Some(without_gaps) } else { ids.binary_search(&id).ok() }
}

/// The rows of two columns in ascending order of the first and then of the second, with only the earliest row of each
/// pair of values.
pub fn distinct_pairs(first: &[u64], second: &[u64]) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..first.len());
    if !first.is_sorted() {
        rows.sort_by_key(|&row| first[row]);
    }
    for same_first in rows.chunk_by_mut(|&a, &b| first[a] == first[b]).filter(|rows| rows.len() > 1) {
        same_first.sort_by_key(|&row| second[row]);
    }
    rows.dedup_by_key(|row| (first[*row], second[*row]));
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_found_with_and_without_gaps() {
        let ids = [3, 4, 5, 9, 10, u64::MAX];
        for id in (0..12).chain([u64::MAX - 1, u64::MAX]) {
            assert_eq!(index_of(&ids, id), ids.iter().position(|&other| other == id), "{id}");
        }
        assert_eq!(index_of(&[], 0), None);
    }

    #[test]
    fn pairs_are_sorted_and_the_earliest_of_equal_ones_is_kept() {
        assert_eq!(distinct_pairs(&[1, 2, 2, 2, 3], &[9, 7, 5, 7, 7]), [0, 2, 1, 4]);
        assert_eq!(distinct_pairs(&[2, 1, 2, 1], &[4, 6, 3, 6]), [1, 2, 0]);
    }
}
