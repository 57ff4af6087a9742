//! A list of an import's messages, in which equal ones are one entry. All are counted, and only the
//! first are kept.

use std::collections::{BTreeMap, HashMap};

use sheet::Fingerprint;
use unit_of_work::FieldError;

/// Row numbers in all entries together.
const MOST_ROW_NUMBERS: usize = 100_000;

/// The first row of a message, and then its turn.
type Place = (Option<usize>, usize);

/// They come from several passes over the rows, and so in no order.
pub(super) struct Remarks {
    kept: BTreeMap<Place, FieldError>,
    places: HashMap<Fingerprint, Place>,
    most: usize,
    count: usize,
    row_numbers: usize,
}

fn fingerprint(remark: &FieldError) -> Fingerprint {
    Fingerprint::of((&remark.field, &remark.message))
}

impl Remarks {
    pub fn first(most: usize) -> Self {
        Self {
            kept: BTreeMap::new(),
            places: HashMap::new(),
            most,
            count: 0,
            row_numbers: 0,
        }
    }

    pub fn add(&mut self, remark: FieldError) {
        let key = fingerprint(&remark);
        let place = (remark.row, self.count);
        self.count += 1;
        if let Some(equal) = self
            .places
            .get(&key)
            .and_then(|place| self.kept.get_mut(place))
        {
            equal.count = Some(equal.count.unwrap_or(1) + 1);
            let first = equal.row.filter(|_| equal.rows.is_empty());
            for row in first
                .into_iter()
                .chain(remark.row)
                .take(MOST_ROW_NUMBERS - self.row_numbers)
            {
                equal.rows.push(row);
                self.row_numbers += 1;
            }
            equal.row = equal.row.min(remark.row);
            return;
        }
        if self.kept.len() == self.most {
            let Some(last) = self.kept.last_entry().filter(|last| *last.key() > place) else {
                return;
            };
            self.places.remove(&fingerprint(&last.remove()));
        }
        self.places.insert(key, place);
        self.kept.insert(place, remark);
    }

    /// Takes back the messages that have this code.
    pub fn withdraw(&mut self, code: &str) {
        for (_, remark) in self.kept.extract_if(.., |_, remark| remark.has_code(code)) {
            self.places.remove(&fingerprint(&remark));
            self.count -= remark.count.unwrap_or(1);
        }
    }

    /// Gives those that were kept, and the number of all.
    pub fn into_list(self) -> (Vec<FieldError>, usize) {
        let mut list = Vec::from_iter(self.kept.into_values());
        list.iter_mut()
            .for_each(|remark| remark.rows.sort_unstable());
        list.sort_by_key(|remark| remark.row);
        (list, self.count)
    }
}
