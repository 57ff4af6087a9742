//! How much of a file, and of the stored records that it is about, is in memory at once.
//!
//! A weight is roughly the bytes of text in a row or a record. Saving it takes several times as
//! much.

const MOST_ROWS: usize = 1024;
const MOST_WEIGHT: usize = 1024 * 1024;

/// What a batch holds so far.
#[derive(Default)]
pub struct Batch {
    rows: usize,
    weight: usize,
}

impl Batch {
    pub fn add(&mut self, weight: usize) {
        self.rows += 1;
        self.weight += weight;
    }

    pub fn is_full(&self) -> bool {
        self.rows >= MOST_ROWS || self.weight >= MOST_WEIGHT
    }
}

/// Splits items into batches, in their order.
pub fn batches<T>(items: impl IntoIterator<Item = T>, weight_of: fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut all = Vec::new();
    let mut items_of_batch = Vec::new();
    let mut batch = Batch::default();
    for item in items {
        batch.add(weight_of(&item));
        items_of_batch.push(item);
        if batch.is_full() {
            all.push(std::mem::take(&mut items_of_batch));
            batch = Batch::default();
        }
    }
    if !items_of_batch.is_empty() {
        all.push(items_of_batch);
    }
    all
}

#[cfg(test)]
mod tests {
    use super::{MOST_ROWS, MOST_WEIGHT, batches};

    #[test]
    fn a_batch_ends_at_its_rows_or_at_its_weight() {
        let sizes = |weights: Vec<usize>| {
            Vec::from_iter(batches(weights, |weight| *weight).iter().map(Vec::len))
        };
        assert_eq!(sizes(vec![1; MOST_ROWS + 1]), [MOST_ROWS, 1]);
        assert_eq!(
            sizes(vec![MOST_WEIGHT, MOST_WEIGHT / 2, MOST_WEIGHT / 2, 1]),
            [1, 2, 1]
        );
    }
}
