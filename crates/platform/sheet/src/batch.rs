//! How much of a file, and of the stored records that it is about, is in memory at once.
//!
//! A weight is roughly the bytes of text in a row or a record. Saving it takes several times as
//! much.

const MAX_ROWS: usize = 1024;
const MAX_WEIGHT: usize = 1024 * 1024;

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
        self.rows >= MAX_ROWS || self.weight >= MAX_WEIGHT
    }
}

/// Splits items into batches, in their order.
pub fn batches<T>(items: impl IntoIterator<Item = T>, weight_of: fn(&T) -> usize) -> Vec<Vec<T>> {
    let mut full_batches = Vec::new();
    let mut current = Vec::new();
    let mut batch = Batch::default();
    for item in items {
        batch.add(weight_of(&item));
        current.push(item);
        if batch.is_full() {
            full_batches.push(std::mem::take(&mut current));
            batch = Batch::default();
        }
    }
    if !current.is_empty() {
        full_batches.push(current);
    }
    full_batches
}

#[cfg(test)]
mod tests {
    use super::{MAX_ROWS, MAX_WEIGHT, batches};

    #[test]
    fn a_batch_ends_at_its_rows_or_at_its_weight() {
        let sizes = |weights: Vec<usize>| {
            Vec::from_iter(batches(weights, |weight| *weight).iter().map(Vec::len))
        };
        assert_eq!(sizes(vec![1; MAX_ROWS + 1]), [MAX_ROWS, 1]);
        assert_eq!(
            sizes(vec![MAX_WEIGHT, MAX_WEIGHT / 2, MAX_WEIGHT / 2, 1]),
            [1, 2, 1]
        );
    }
}
