//! A preset: the choices for files with certain headers.
//!
//! It is kept in a cookie, so it must be small, and it must name no person. Headers are kept as one
//! digest, and a column as its index among the sorted headers. A remedy that may hold a name is
//! kept as a digest, and is applied when a later preview offers the same remedy.

use std::collections::BTreeMap;

use api_types::imports::FileOutline;
use client::{ImportOption, files::is_workbook};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::choices::{Choices, custom_field};

/// The values of these fields name no person and no day, so they may be kept, and still hold for
/// the next file.
const IMPERSONAL_FIELDS: [&str; 9] = [
    "status",
    "category",
    "name",
    "location",
    "checkoutType",
    "department",
    "jobTitle",
    "onLeave",
    "fixedTerm",
];

/// A short hash, which stands for a text that is too long or too personal to keep.
pub type Digest = u32;

pub fn digest(text: &str) -> Digest {
    let hash = Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes());
    let (first_bits, ..) = hash.as_fields();
    first_bits
}

/// Its fields' names in JSON are single letters, since every byte of the cookie counts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preset {
    /// The digest of the tenant and the kind of record.
    #[serde(rename = "t")]
    pub scope: Digest,

    #[serde(rename = "h")]
    pub headers: Digest,
    #[serde(rename = "s", skip_serializing_if = "String::is_empty")]
    sheet: String,
    #[serde(rename = "c", skip_serializing_if = "String::is_empty")]
    charset: String,

    /// The column of each field, or none.
    #[serde(rename = "m", skip_serializing_if = "BTreeMap::is_empty")]
    map: BTreeMap<String, Option<usize>>,

    /// The columns that are kept as custom fields.
    #[serde(rename = "k", skip_serializing_if = "Vec::is_empty")]
    custom: Vec<usize>,

    /// The order of dates, and the mapped values and defaults of impersonal fields, as
    /// `NAME=VALUE`.
    #[serde(rename = "o", skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,

    /// The mapped values of other fields, such as a manager's name.
    #[serde(rename = "r", skip_serializing_if = "Vec::is_empty")]
    remedies: Vec<Digest>,
}

/// Whether a choice is remembered. A sync is not: a partial or an old file has the same headers as
/// the whole one.
pub fn is_remembered(option: &ImportOption) -> bool {
    match option {
        ImportOption::Default { field, .. } => IMPERSONAL_FIELDS.contains(&field.as_str()),
        ImportOption::Sync
        | ImportOption::Force
        | ImportOption::SkipInvalid
        | ImportOption::DryRun => false,
        _ => true,
    }
}

/// The order of a file's columns does not matter.
fn sorted_headers(outline: &FileOutline) -> Vec<&str> {
    let mut headers: Vec<&str> = outline
        .headers
        .iter()
        .map(|column| column.header.as_str())
        .collect();
    headers.sort_unstable();
    headers
}

fn digest_of_headers(outline: &FileOutline) -> Digest {
    digest(&sorted_headers(outline).join("\0"))
}

/// Plain letters in UTF-16 are valid UTF-8 too, with a zero byte beside each.
fn is_utf_8(file: &[u8]) -> bool {
    str::from_utf8(file).is_ok() && !file.contains(&0)
}

impl Preset {
    pub fn new(scope: Digest, outline: &FileOutline, choices: &Choices) -> Self {
        let headers = sorted_headers(outline);
        let mut preset = Self {
            scope,
            headers: digest_of_headers(outline),
            ..Self::default()
        };

        for option in choices.options() {
            if is_remembered(&option) {
                preset.add(&option, &headers);
            }
        }

        preset
    }

    fn add(&mut self, option: &ImportOption, sorted_headers: &[&str]) {
        match option {
            ImportOption::Sheet(name) => self.sheet.clone_from(name),
            ImportOption::Charset(name) => self.charset.clone_from(name),
            ImportOption::Map { field, header } if header.is_empty() => {
                self.map.insert(field.clone(), None);
            }
            ImportOption::Map { field, header } => {
                match sorted_headers.binary_search(&header.as_str()) {
                    Ok(index) if *field == custom_field(header) => self.custom.push(index),
                    Ok(index) => {
                        self.map.insert(field.clone(), Some(index));
                    }
                    // The outline has only the first headers of a very wide file.
                    Err(_) => self.options.push(option.to_string()),
                }
            }
            ImportOption::MapValue { field, .. }
                if !IMPERSONAL_FIELDS.contains(&field.as_str()) =>
            {
                self.remedies.push(digest(&option.to_string()));
            }
            _ => self.options.push(option.to_string()),
        }
    }

    /// The choices that it takes to open this file and see its headers.
    pub fn opening_choices(&self, file: &[u8]) -> Choices {
        let mut choices = Choices::default();
        if is_workbook(file) {
            choices.sheet.clone_from(&self.sheet);
        } else if !self.charset.is_empty() && !is_utf_8(file) {
            // An older encoding would misread a file in UTF-8, and give no error.
            choices.charset.clone_from(&self.charset);
        }
        choices
    }

    /// Adds the preset's choices to the [`opening_choices`](Self::opening_choices), if the file has
    /// the preset's headers.
    pub fn choices_for(&self, outline: &FileOutline, mut choices: Choices) -> Option<Choices> {
        if digest_of_headers(outline) != self.headers {
            return None;
        }

        let headers = sorted_headers(outline);
        for (field, index) in &self.map {
            let header = match index {
                Some(index) => *headers.get(*index)?,
                None => "",
            };
            choices.map.insert(field.clone(), header.to_owned());
        }

        for index in &self.custom {
            let header = *headers.get(*index)?;
            choices.map.insert(custom_field(header), header.to_owned());
        }

        for text in &self.options {
            if let Some(option) = ImportOption::parse(text)
                && is_remembered(&option)
            {
                choices.add(option);
            }
        }

        Some(choices)
    }

    /// Whether the user took this remedy for the earlier file.
    pub fn has_remedy(&self, remedy: &ImportOption) -> bool {
        self.remedies.contains(&digest(&remedy.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use api_types::imports::FileColumn;

    use super::*;

    fn outline(headers: &[&str]) -> FileOutline {
        let column = |header: &&str| FileColumn {
            header: (*header).to_owned(),
            example: None,
        };
        FileOutline {
            headers: headers.iter().map(column).collect(),
            ..FileOutline::default()
        }
    }

    fn choices(options: &[&str]) -> Choices {
        let mut choices = Choices::default();
        for option in options {
            choices.add(ImportOption::parse(option).unwrap());
        }
        choices
    }

    #[test]
    fn it_fits_the_same_headers_in_any_order_and_keeps_no_name_no_day_and_no_sync() {
        let general = [
            "dateOrder=dmy",
            "map=firstName:Called",
            "map=jobTitle:",
            "map=custom.Shoe size:Shoe size",
            "mapValue=status:Away:OnLeave",
            "default=department:Bar",
        ];

        let others = [
            "sync=true",
            "mapValue=manager:Ada Byron:",
            "default=manager:Ada",
            "default=lastDay:2031-01-31",
        ];

        let all = choices(&[&general[..], &others[..]].concat());
        let preset = Preset::new(1, &outline(&["Pers", "Called", "Shoe size"]), &all);
        let kept = serde_json::to_string(&preset).unwrap();
        assert!(!kept.contains("Ada") && !kept.contains("2031-"), "{kept}");

        let preset: Preset = serde_json::from_str(&kept).unwrap();
        let applied_preset = |headers| preset.choices_for(&outline(headers), Choices::default());
        assert_eq!(
            applied_preset(&["Shoe size", "Pers", "Called"]),
            Some(choices(&general))
        );

        assert_eq!(applied_preset(&["Shoe size", "Pers", "Name"]), None);
        assert!(preset.has_remedy(&ImportOption::parse(others[1]).unwrap()));
    }

    #[test]
    fn an_encoding_is_not_applied_to_a_file_in_utf_8() {
        let western = choices(&["charset=windows-1252"]);
        let preset = Preset::new(1, &outline(&["Name"]), &western);
        assert_eq!(preset.opening_choices(b"Name\nS\xF8ren"), western);
        assert_eq!(
            preset.opening_choices("Name\nSøren".as_bytes()),
            Choices::default()
        );

        let wide = choices(&["charset=utf-16le"]);
        assert_eq!(
            Preset::new(1, &outline(&["Id"]), &wide).opening_choices(b"I\0d\0"),
            wide
        );
    }
}
