//! What a sheet's merged ranges say beyond the text of their cells.

use std::ops::RangeInclusive;

/// A filled cell that is merged across columns.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    /// As a spreadsheet shows it.
    pub row: u32,

    /// The first column is 0.
    pub first: u32,

    pub last: u32,
}

impl Span {
    pub fn columns(self) -> RangeInclusive<usize> {
        self.first as usize..=self.last as usize
    }
}

/// A span that begins its row and is followed by numbers at most, as a section's heading or its
/// total is.
#[derive(Clone, Copy)]
pub(crate) struct Banner {
    pub span: Span,
    pub is_alone: bool,
}

/// Each list is in the order of the rows.
#[derive(Default)]
pub(crate) struct Merges {
    /// Only of the rows that may be a header.
    pub spans: Vec<Span>,

    pub banners: Vec<Banner>,

    /// The rows in which a merged cell covers a text other than its own.
    pub rows_with_hidden_text: Vec<u32>,
}

impl Merges {
    pub fn spans_in(&self, row: usize) -> Vec<Span> {
        self.spans
            .iter()
            .filter(|span| span.row as usize == row)
            .copied()
            .collect()
    }

    pub fn banner_in(&self, row: usize) -> Option<Banner> {
        let index = self
            .banners
            .binary_search_by_key(&row, |banner| banner.span.row as usize)
            .ok()?;
        Some(self.banners[index])
    }

    pub fn hides_text_in(&self, row: usize) -> bool {
        self.rows_with_hidden_text
            .binary_search_by_key(&row, |row| *row as usize)
            .is_ok()
    }

    /// How many bytes of memory it holds.
    pub fn size(&self) -> usize {
        size_of_val(&self.spans[..])
            + size_of_val(&self.banners[..])
            + size_of_val(&self.rows_with_hidden_text[..])
    }
}
