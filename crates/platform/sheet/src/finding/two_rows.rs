//! A header of two rows: groups over their columns, or the same headers in another language.

use std::collections::{HashMap, HashSet};

use csv::StringRecord;

use super::vocabulary::{
    Vocabulary, has_header_word, is_a_relative, is_another_person, is_generic, is_like_data,
    is_neutral, is_personal,
};
use crate::{
    header::{Header, field_under},
    merges::Span,
    text::{plain, shown},
};

/// Two rows, one right under the other.
pub(super) struct TwoRows<'a> {
    vocabulary: &'a Vocabulary<'a>,
    columns: Vec<Stack<'a>>,
    /// The upper row's merged cells.
    spans: Vec<Span>,
    /// How many columns would give each field without their groups. Those about other people do not
    /// count.
    columns_per_field: HashMap<&'static str, usize>,
}

/// One column's two cells.
#[derive(Default)]
struct Stack<'a> {
    /// The cell that stands over the column, which may begin further left. It is cut short, as a
    /// group repeats it.
    upper: String,
    lower: &'a str,
    /// Whether the upper cell begins in this column.
    is_first: bool,
    /// Whether the upper cell stands over other columns too.
    is_grouped: bool,
    /// Whether the upper cell stands over the row's own number or tag.
    covers_key: bool,
    /// Whether it stands over that, or over the row's own person's name.
    covers_identity: bool,
}

impl Stack<'_> {
    fn joined(&self) -> String {
        format!("{} {}", self.upper, self.lower)
    }
}

impl<'a> TwoRows<'a> {
    pub fn new(
        vocabulary: &'a Vocabulary<'a>,
        upper: &StringRecord,
        lower: &'a StringRecord,
        spans: Vec<Span>,
    ) -> Self {
        let mut columns = Vec::<Stack<'a>>::new();
        let mut words_in_group = HashSet::new();
        let mut group_end = 0;
        let span_ends: HashMap<_, _> = spans
            .iter()
            .map(|span| (span.first as usize, span.last as usize))
            .collect();
        for column in 0..upper.len().max(lower.len()) {
            let own = upper.get(column).unwrap_or_default();
            let lower = lower.get(column).unwrap_or_default();
            let mut stack = Stack {
                upper: own.to_owned(),
                lower,
                is_first: !own.is_empty(),
                ..Stack::default()
            };
            if stack.is_first {
                words_in_group = HashSet::from([plain(lower)]);
                // CSV keeps no ranges, so there a group goes on until the next one, or until a
                // header comes again.
                let is_open = spans.is_empty() && !lower.is_empty() && lower != own;
                group_end = if is_open {
                    usize::MAX
                } else {
                    span_ends.get(&column).copied().unwrap_or(column)
                };
            } else if column > group_end
                || (spans.is_empty() && lower.is_empty())
                || !words_in_group.insert(plain(lower))
            {
                group_end = 0;
            } else if let Some(left) = columns.last() {
                stack.upper = shown(&left.upper);
            }
            if let Some(left) = columns.last_mut()
                && !stack.upper.is_empty()
                && !lower.is_empty()
                && (!stack.is_first || left.upper == stack.upper)
            {
                (left.is_grouped, stack.is_grouped) = (true, true);
            }
            columns.push(stack);
        }
        let mut columns_per_field = HashMap::new();
        let groups = columns.chunk_by_mut(|left, right| left.upper == right.upper);
        for group in groups.filter(|group| !is_another_person(&group[0].upper)) {
            let covers_key = group
                .iter()
                .any(|stack| vocabulary.is_main_key(stack.lower));
            let covers_identity = group.iter().any(|stack| vocabulary.identifies(stack.lower));
            for stack in group {
                (stack.covers_key, stack.covers_identity) = (covers_key, covers_identity);
                if let Some(field) = vocabulary.field(if stack.lower.is_empty() {
                    &stack.upper
                } else {
                    stack.lower
                }) {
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
            .any(|stack| stack.is_first && is_a_relative(&stack.upper))
    }

    /// Whether cells are merged, or are blank or repeated as merged cells are in CSV. Blanks after
    /// the upper row's last cell show nothing, since a title has them too.
    fn shows_groups(&self) -> bool {
        let start = self
            .columns
            .iter()
            .position(|stack| stack.is_first || !stack.lower.is_empty())
            .unwrap_or_default();
        let end = self
            .columns
            .iter()
            .rposition(|stack| stack.is_first)
            .map_or(start, |last| last + 1);
        let cells = &self.columns[start..end];
        // A title's labels and values come in pairs, so a `Manager` with no name after it is a
        // group.
        let ends_in_a_person =
            cells.len() % 2 == 1 && is_another_person(&cells[cells.len() - 1].upper);
        !self.spans.is_empty()
            || cells.iter().any(|stack| {
                !stack.is_first || (stack.lower.is_empty() && self.vocabulary.knows(&stack.upper))
            })
            || cells.windows(2).any(|pair| pair[0].upper == pair[1].upper)
            || ends_in_a_person
            || self.has_a_relative()
    }

    fn is_upper_a_title(&self, header: &Header) -> bool {
        let uppers = || {
            self.columns
                .iter()
                .filter(|stack| stack.is_first)
                .map(|stack| stack.upper.as_str())
        };
        if uppers().any(|cell| cell.ends_with(':') || is_like_data(cell)) {
            return true;
        }
        let mut seen = HashSet::new();
        let lowers = self
            .columns
            .iter()
            .map(|stack| stack.lower)
            .filter(|lower| !lower.is_empty());
        let needs_groups = lowers
            .filter_map(|lower| self.vocabulary.field(lower).map(|_| plain(lower)))
            .any(|word| !seen.insert(word));
        if header.has_key() && !needs_groups && !self.shows_groups() {
            return true;
        }
        let Some(first) = self
            .columns
            .iter()
            .find(|stack| stack.is_first || !stack.lower.is_empty())
        else {
            return true;
        };
        if uppers().count() == 1 {
            let last = self
                .columns
                .iter()
                .rposition(|stack| !stack.lower.is_empty())
                .unwrap_or_default();
            let is_over_a_part = self.spans.iter().any(|span| (span.last as usize) < last);
            return first.is_first && !is_over_a_part;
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
        let filled = || self.columns.iter().filter(|stack| !stack.lower.is_empty());
        // Years may stand under a group such as `Salary`.
        let may_be_a_year = |stack: &Stack<'_>| {
            stack.is_grouped && !vocabulary.knows(&stack.upper) && !stack.lower.contains('@')
        };
        if filled().any(|stack| is_like_data(stack.lower) && !may_be_a_year(stack)) {
            return false;
        }
        let may_be_a_header = |stack: &&Stack<'_>| {
            self.is_a_header(stack) || vocabulary.knows(stack.lower) || has_header_word(stack.lower)
        };
        let keys = header
            .form()
            .layout
            .keys
            .iter()
            .flat_map(|key| header.columns(key));
        let keys: Vec<_> = keys
            .map(|column| &self.columns[*column])
            .filter(|stack| !stack.lower.is_empty())
            .collect();
        if !keys.is_empty() {
            return keys.iter().all(may_be_a_header)
                && filled().filter(may_be_a_header).count() > 1;
        }
        // A record may lack its key, and have values such as `Manager`, so here weaker signs do not
        // count.
        let headers = filled().filter(|stack| self.is_a_header(stack)).count();
        headers > 1 || filled().all(|stack| stack.is_grouped || self.is_a_header(stack))
    }

    /// Whether the lower cell is a header, judged with the cell over it.
    fn is_a_header(&self, stack: &Stack<'_>) -> bool {
        let vocabulary = self.vocabulary;
        let field = self.vocabulary.field(stack.lower);
        stack.upper == stack.lower
            || self.known_joining(stack).is_some()
            || (field.is_some() && field == vocabulary.field(&stack.upper))
            || ((stack.is_grouped || stack.upper.is_empty()) && vocabulary.knows(stack.lower))
    }

    /// As `Manager` over `Email`, or `Date` over `Start`.
    fn known_joining(&self, stack: &Stack<'_>) -> Option<String> {
        if plain(&stack.upper).is_empty() || plain(stack.lower).is_empty() {
            return None;
        }
        let orders = [stack.joined(), format!("{} {}", stack.lower, stack.upper)];
        orders.into_iter().find(|name| self.vocabulary.reads(name))
    }

    /// `Personal` over a person's names and their only `Email` is a heading, and does not make that
    /// a private address.
    fn would_lose_its_field(&self, stack: &Stack<'_>, joined: &str) -> bool {
        let vocabulary = self.vocabulary;
        let Some((field, other)) = vocabulary.field(stack.lower).zip(vocabulary.field(joined))
        else {
            return false;
        };
        field != other
            && stack.covers_identity
            && !vocabulary.identifies(stack.lower)
            && self.columns_per_field.get(field) == Some(&1)
    }

    /// The column's header, or `None` where the group adds nothing to the lower cell.
    fn name(&self, stack: &Stack<'_>) -> Option<String> {
        let vocabulary = self.vocabulary;
        let upper = &stack.upper;
        let lower = stack.lower;
        if lower.is_empty() {
            return Some(if stack.is_first {
                upper.clone()
            } else {
                String::new()
            });
        }
        if upper.is_empty() || upper == lower {
            return Some(lower.to_owned());
        }
        if let Some(name) = self
            .known_joining(stack)
            .filter(|name| !self.would_lose_its_field(stack, name))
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
        let is_translation = !stack.is_grouped
            && vocabulary.knows(upper)
            && (is_same_field || !vocabulary.knows(lower));
        let is_someone_elses = is_another_person(upper)
            && (is_personal(lower) || vocabulary.identifies(lower))
            && !is_same_field;
        // The `End Date` of a visa or a probation must not end the employment.
        let is_something_elses =
            is_generic(lower) && !is_neutral(upper) && !stack.covers_key && !is_same_field;
        if is_its_name || is_translation {
            Some(upper.clone())
        } else if is_someone_elses || is_something_elses {
            Some(stack.joined())
        } else {
            None
        }
    }

    /// `End Date` under `Job` keeps its group where another column, such as `Termination Date`,
    /// gives the field.
    fn keep_groups_of_rivals(&self, names: &mut [Option<String>]) {
        let field = |header: &str| field_under(self.vocabulary.form, header);
        let exact_lowers = self
            .columns
            .iter()
            .map(|stack| Some(stack.lower).filter(|lower| !is_generic(lower)));
        let headers = names
            .iter()
            .zip(exact_lowers)
            .filter_map(|(name, lower)| name.as_deref().or(lower));
        let given: HashSet<_> = headers.filter_map(field).collect();
        for (stack, name) in self.columns.iter().zip(names) {
            if name.is_none()
                && is_generic(stack.lower)
                && field(stack.lower).is_some_and(|field| given.contains(field))
            {
                *name = Some(stack.joined());
            }
        }
    }

    fn names(&self) -> StringRecord {
        let mut names: Vec<_> = self.columns.iter().map(|stack| self.name(stack)).collect();
        self.keep_groups_of_rivals(&mut names);
        let mut taken: HashSet<String> = names.iter().flatten().map(|name| plain(name)).collect();
        let mut groups_with = HashMap::<String, usize>::new();
        for (stack, _) in self
            .columns
            .iter()
            .zip(&names)
            .filter(|(_, name)| name.is_none())
        {
            *groups_with.entry(plain(stack.lower)).or_default() += 1;
        }
        // Where several groups have one header, a person's own names come first. For other fields
        // it is not known which group is meant, so each keeps its group's word, and `map` can
        // choose.
        let mut lower_or_joined = |stack: &Stack<'_>| {
            let word = plain(stack.lower);
            let is_clear =
                (groups_with[&word] == 1 || is_personal(stack.lower)) && taken.insert(word);
            if is_clear {
                stack.lower.to_owned()
            } else {
                stack.joined()
            }
        };
        self.columns
            .iter()
            .zip(names)
            .map(|(stack, name)| name.unwrap_or_else(|| lower_or_joined(stack)))
            .collect()
    }
}
