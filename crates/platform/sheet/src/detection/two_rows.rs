//! A header of two rows: groups over their columns, or the same headers in another language.
//!
//! ```text
//! Employee |      |       | Manager |         upper row
//! ID       | Name | Email | Name    | Email   lower row
//! ```
//!
//! Read alone, the lower row has `Email` twice, and the manager's might be taken for the
//! employee's. [`TwoRows`] answers two questions.
//!
//! **Are the two rows one header?** The upper row may instead be a title, and the lower row may be
//! the first record. `is_upper_a_title` and `is_lower_a_header` decide that.
//!
//! **What is each column's name?** `name` joins the two cells where the group changes the meaning
//! (`Manager Email`), and `names` keeps the lower cell where it does not (`Email` under
//! `Employee`). In doubt the cells are joined. A header that is not understood is reported and can
//! be mapped, while one that is misunderstood would import wrong values.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;

use super::{
    cell_pairs::{CellPair, pair_cells},
    vocabulary::{
        Vocabulary, has_header_word, is_a_relative, is_another_person, is_generic, is_like_data,
        is_neutral, is_personal,
    },
};
use crate::{
    header::{Header, field_under},
    merges::Span,
    text::plain,
};

/// Two rows, one right under the other.
pub(super) struct TwoRows<'a> {
    vocabulary: &'a Vocabulary<'a>,
    columns: Vec<CellPair<'a>>,

    /// The upper row's merged cells.
    spans: Vec<Span>,

    /// How many columns would give each field without their groups. Those about other people do not
    /// count.
    columns_per_field: HashMap<&'static str, usize>,
}

impl<'a> TwoRows<'a> {
    pub fn new(
        vocabulary: &'a Vocabulary<'a>,
        upper: &StringRecord,
        lower: &'a StringRecord,
        spans: Vec<Span>,
    ) -> Self {
        let mut columns = pair_cells(upper, lower, &spans);

        let mut columns_per_field = HashMap::new();
        for group in columns.chunk_by_mut(|left, right| left.upper == right.upper) {
            if is_another_person(&group[0].upper) {
                continue;
            }
            let covers_key = group.iter().any(|pair| vocabulary.is_main_key(pair.lower));
            let covers_identity = group.iter().any(|pair| vocabulary.identifies(pair.lower));
            for pair in group {
                pair.covers_key = covers_key;
                pair.covers_identity = covers_identity;

                let header = if pair.lower.is_empty() {
                    &pair.upper
                } else {
                    pair.lower
                };
                if let Some(field) = vocabulary.field(header) {
                    *columns_per_field.entry(field).or_default() += 1;
                }
            }
        }

        Self {
            vocabulary,
            columns,
            spans,
            columns_per_field,
        }
    }

    /// Both rows as one header, where the lower is `header` and the upper may be a title.
    pub fn joined_unless_under_a_title(&self, header: &Header) -> Option<Header> {
        if self.is_upper_a_title(header) {
            None
        } else {
            self.joined_in_place_of(header)
        }
    }

    /// Both rows as one header, where the upper is `header` and the lower may be the first record.
    pub fn joined_unless_over_data(&self, header: &Header) -> Option<Header> {
        if self.is_lower_a_header(header) {
            self.joined_in_place_of(header)
        } else {
            None
        }
    }

    fn joined_in_place_of(&self, header: &Header) -> Option<Header> {
        let joined = Header::read(self.vocabulary.form, self.vocabulary.map, &self.names());
        // It is better to have no key than to take a relative's email for one.
        (joined.has_key() || !header.has_key() || self.has_a_relative()).then_some(joined)
    }

    /// In the first column, `Emergency contacts` is more likely the file's title.
    fn has_a_relative(&self) -> bool {
        self.columns
            .iter()
            .skip(1)
            .any(|pair| pair.starts_here && is_a_relative(&pair.upper))
    }

    /// Whether cells are merged, or are blank or repeated as merged cells are in CSV. Blanks after
    /// the upper row's last cell show nothing, since a title has them too.
    fn shows_groups(&self) -> bool {
        let start = self
            .columns
            .iter()
            .position(CellPair::is_filled)
            .unwrap_or_default();
        let last = self.columns.iter().rposition(|pair| pair.starts_here);
        let end = last.map_or(start, |last| last + 1);
        let cells = &self.columns[start..end];

        let is_merged_across = cells.iter().any(|pair| !pair.starts_here);
        let is_merged_down = cells
            .iter()
            .any(|pair| pair.lower.is_empty() && self.vocabulary.knows(&pair.upper));
        let repeats = cells.windows(2).any(|two| two[0].upper == two[1].upper);
        // A title's labels and values come in pairs, so a `Manager` with no name after it is a
        // group.
        let ends_in_a_person =
            cells.len() % 2 == 1 && is_another_person(&cells[cells.len() - 1].upper);

        !self.spans.is_empty()
            || is_merged_across
            || is_merged_down
            || repeats
            || ends_in_a_person
            || self.has_a_relative()
    }

    /// Whether the lower row has a field's header twice, which only groups can tell apart.
    fn needs_groups(&self) -> bool {
        let mut seen = HashSet::new();
        for pair in &self.columns {
            if pair.lower.is_empty() || self.vocabulary.field(pair.lower).is_none() {
                continue;
            }
            if !seen.insert(plain(pair.lower)) {
                return true;
            }
        }
        false
    }

    fn is_upper_a_title(&self, header: &Header) -> bool {
        let upper_cells: Vec<&str> = self
            .columns
            .iter()
            .filter(|pair| pair.starts_here)
            .map(|pair| pair.upper.as_str())
            .collect();
        if upper_cells
            .iter()
            .any(|cell| cell.ends_with(':') || is_like_data(cell))
        {
            return true;
        }

        let needs_groups = self.needs_groups();
        if header.has_key() && !needs_groups && !self.shows_groups() {
            return true;
        }
        let Some(first) = self.columns.iter().find(|pair| pair.is_filled()) else {
            return true;
        };

        // One cell at the left is a title, unless it is merged over only a part of the columns.
        if upper_cells.len() == 1 {
            let last = self
                .columns
                .iter()
                .rposition(|pair| !pair.lower.is_empty())
                .unwrap_or_default();
            let is_over_a_part = self.spans.iter().any(|span| (span.last as usize) < last);
            return first.starts_here && !is_over_a_part;
        }

        // A label and its value, such as `Department` and `Sales`, must not change what the first
        // column means.
        let meaning = self.vocabulary.field(first.lower);
        let is_changed = meaning.is_some()
            && self
                .name(first)
                .is_some_and(|name| self.vocabulary.field(&name) != meaning);
        is_changed && !first.is_grouped && !needs_groups
    }

    fn is_lower_a_header(&self, header: &Header) -> bool {
        let vocabulary = self.vocabulary;
        let filled = || self.columns.iter().filter(|pair| !pair.lower.is_empty());

        // Years may stand under a group such as `Salary`.
        let may_be_a_year = |pair: &CellPair<'_>| {
            pair.is_grouped && !vocabulary.knows(&pair.upper) && !pair.lower.contains('@')
        };
        if filled().any(|pair| is_like_data(pair.lower) && !may_be_a_year(pair)) {
            return false;
        }

        let may_be_a_header = |pair: &&CellPair<'_>| {
            self.is_a_header(pair) || vocabulary.knows(pair.lower) || has_header_word(pair.lower)
        };
        let keys: Vec<_> = header
            .key_columns()
            .map(|column| &self.columns[column])
            .filter(|pair| !pair.lower.is_empty())
            .collect();
        if !keys.is_empty() {
            return keys.iter().all(may_be_a_header)
                && filled().filter(may_be_a_header).count() > 1;
        }

        // A record may lack its key, and have values such as `Manager`, so here weaker signs do not
        // count.
        let headers = filled().filter(|pair| self.is_a_header(pair)).count();
        headers > 1 || filled().all(|pair| pair.is_grouped || self.is_a_header(pair))
    }

    /// Whether the lower cell is a header, judged with the cell over it.
    fn is_a_header(&self, pair: &CellPair<'_>) -> bool {
        let vocabulary = self.vocabulary;
        let field = self.vocabulary.field(pair.lower);
        pair.upper == pair.lower
            || self.known_joined_name(pair).is_some()
            || (field.is_some() && field == vocabulary.field(&pair.upper))
            || ((pair.is_grouped || pair.upper.is_empty()) && vocabulary.knows(pair.lower))
    }

    /// As `Manager` over `Email`, or `Date` over `Start`.
    fn known_joined_name(&self, pair: &CellPair<'_>) -> Option<String> {
        if plain(&pair.upper).is_empty() || plain(pair.lower).is_empty() {
            return None;
        }
        let orders = [pair.joined(), format!("{} {}", pair.lower, pair.upper)];
        orders.into_iter().find(|name| self.vocabulary.reads(name))
    }

    /// `Personal` over a person's names and their only `Email` is a heading, and does not make that
    /// a private address.
    fn would_lose_its_field(&self, pair: &CellPair<'_>, joined: &str) -> bool {
        let vocabulary = self.vocabulary;
        let Some((field, other)) = vocabulary.field(pair.lower).zip(vocabulary.field(joined))
        else {
            return false;
        };
        field != other
            && pair.covers_identity
            && !vocabulary.identifies(pair.lower)
            && self.columns_per_field.get(field) == Some(&1)
    }

    /// The column's header, or `None` where the group adds nothing to the lower cell.
    fn name(&self, pair: &CellPair<'_>) -> Option<String> {
        let vocabulary = self.vocabulary;
        let upper = &pair.upper;
        let lower = pair.lower;
        if lower.is_empty() && pair.starts_here {
            return Some(upper.clone());
        }
        if lower.is_empty() || upper.is_empty() || upper == lower {
            return Some(lower.to_owned());
        }
        if let Some(name) = self.known_joined_name(pair)
            && !self.would_lose_its_field(pair, &name)
        {
            return Some(name);
        }
        let upper_field = vocabulary.field(upper);
        let lower_field = vocabulary.field(lower);
        let is_same_field = upper_field.is_some() && upper_field == lower_field;

        // `Name` under `Holder` is the holder, and a translation says no more than the header over
        // it. Under `Mitarbeiter` it must stay `Name`, which beside `Vorname` is the last name.
        let is_its_name = upper_field.is_some()
            && !is_same_field
            && ["name", "fullname"].contains(&plain(lower).as_str());
        let is_translation = !pair.is_grouped
            && vocabulary.knows(upper)
            && (is_same_field || !vocabulary.knows(lower));
        let is_someone_elses = is_another_person(upper)
            && (is_personal(lower) || vocabulary.identifies(lower))
            && !is_same_field;
        // The `End Date` of a visa or a probation must not end the employment.
        let is_something_elses =
            is_generic(lower) && !is_neutral(upper) && !pair.covers_key && !is_same_field;

        if is_its_name || is_translation {
            Some(upper.clone())
        } else if is_someone_elses || is_something_elses {
            Some(pair.joined())
        } else {
            None
        }
    }

    /// `End Date` under `Job` keeps its group where another column, such as `Termination Date`,
    /// gives the field.
    fn join_generic_duplicates(&self, names: &mut [Option<String>]) {
        let field = |header: &str| field_under(self.vocabulary.form, header);

        let mut given = HashSet::new();
        for (pair, name) in self.columns.iter().zip(names.iter()) {
            match name {
                Some(name) => given.extend(field(name)),
                None if !is_generic(pair.lower) => given.extend(field(pair.lower)),
                None => {}
            }
        }
        for (pair, name) in self.columns.iter().zip(names) {
            if name.is_none()
                && is_generic(pair.lower)
                && field(pair.lower).is_some_and(|field| given.contains(field))
            {
                *name = Some(pair.joined());
            }
        }
    }

    /// The one row of headers that the two stand for.
    fn names(&self) -> StringRecord {
        let mut names: Vec<_> = self.columns.iter().map(|pair| self.name(pair)).collect();
        self.join_generic_duplicates(&mut names);

        let mut taken = HashSet::new();
        let mut unnamed_with_word = HashMap::<String, usize>::new();
        for (pair, name) in self.columns.iter().zip(&names) {
            if let Some(name) = name {
                taken.insert(plain(name));
            } else {
                *unnamed_with_word.entry(plain(pair.lower)).or_default() += 1;
            }
        }

        // Where several groups have one header, a person's own names come first. For other fields
        // it is not known which group is meant, so each keeps its group's word, and `map` can
        // choose.
        let mut record = StringRecord::new();
        for (pair, name) in self.columns.iter().zip(names) {
            if let Some(name) = name {
                record.push_field(&name);
                continue;
            }
            let word = plain(pair.lower);
            let may_stand_alone = unnamed_with_word[&word] == 1 || is_personal(pair.lower);
            if may_stand_alone && !taken.contains(&word) {
                taken.insert(word);
                record.push_field(pair.lower);
            } else {
                record.push_field(&pair.joined());
            }
        }
        record
    }
}
