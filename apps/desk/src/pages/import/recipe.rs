//! The choices for files with certain headers, in a form that is small enough for a cookie and
//! names no person.

use std::collections::BTreeMap;

use client::{
    ImportOption,
    records::{FileOutline, is_workbook},
};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::choices::{Choices, custom_field};

/// The values of these fields name no person and no day, so they may be kept, and still hold for
/// the next file.
const GENERAL_FIELDS: [&str; 9] = [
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
    Uuid::new_v5(&Uuid::NAMESPACE_OID, text.as_bytes())
        .as_fields()
        .0
}

/// Its names are single letters, since every byte of the cookie counts. A column is its place among
/// the sorted headers.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Recipe {
    /// Of the tenant and the kind of record.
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
    /// The order of dates, and the words and defaults of general fields, as `NAME=VALUE`.
    #[serde(rename = "o", skip_serializing_if = "Vec::is_empty")]
    options: Vec<String>,
    /// The words of other fields, such as a manager's name. One is applied when a preview offers it
    /// again.
    #[serde(rename = "r", skip_serializing_if = "Vec::is_empty")]
    remedies: Vec<Digest>,
}

/// Whether a choice is remembered. A sync is not: a partial or an old file has the same headers as
/// the whole one.
pub fn keeps(option: &ImportOption) -> bool {
    match option {
        ImportOption::Default { field, .. } => GENERAL_FIELDS.contains(&field.as_str()),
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

impl Recipe {
    pub fn of(scope: Digest, outline: &FileOutline, choices: &Choices) -> Self {
        let headers = sorted_headers(outline);
        let mut recipe = Self {
            scope,
            headers: digest_of_headers(outline),
            ..Self::default()
        };
        for option in choices.list().into_iter().filter(keeps) {
            match &option {
                ImportOption::Sheet(name) => recipe.sheet.clone_from(name),
                ImportOption::Charset(name) => recipe.charset.clone_from(name),
                ImportOption::Map { field, header } if header.is_empty() => {
                    recipe.map.insert(field.clone(), None);
                }
                ImportOption::Map { field, header } => {
                    match headers.binary_search(&header.as_str()) {
                        Ok(place) if *field == custom_field(header) => recipe.custom.push(place),
                        Ok(place) => _ = recipe.map.insert(field.clone(), Some(place)),
                        // The outline has only the first headers of a very wide file.
                        Err(_) => recipe.options.push(option.to_string()),
                    }
                }
                ImportOption::MapValue { field, .. }
                    if !GENERAL_FIELDS.contains(&field.as_str()) =>
                {
                    recipe.remedies.push(digest(&option.to_string()));
                }
                _ => recipe.options.push(option.to_string()),
            }
        }
        recipe
    }

    /// The choices that it takes to see this file's headers.
    pub fn opening(&self, file: &[u8]) -> Choices {
        if is_workbook(file) {
            Choices {
                sheet: self.sheet.clone(),
                ..Choices::default()
            }
        } else if self.charset.is_empty() || is_utf_8(file) {
            // An older encoding would misread a file in UTF-8 with no error.
            Choices::default()
        } else {
            Choices {
                charset: self.charset.clone(),
                ..Choices::default()
            }
        }
    }

    /// Adds its choices to those of [`opening`](Self::opening), if the file has its headers.
    pub fn choices_for(&self, outline: &FileOutline, mut choices: Choices) -> Option<Choices> {
        if digest_of_headers(outline) != self.headers {
            return None;
        }
        let headers = sorted_headers(outline);
        for (field, place) in &self.map {
            let header = match place {
                Some(place) => *headers.get(*place)?,
                None => "",
            };
            choices.map.insert(field.clone(), header.to_owned());
        }
        for place in &self.custom {
            let header = *headers.get(*place)?;
            choices.map.insert(custom_field(header), header.to_owned());
        }
        for option in self
            .options
            .iter()
            .filter_map(|option| ImportOption::parse(option))
            .filter(keeps)
        {
            choices.add(option);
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
    use client::records::FileColumn;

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
        let kept = serde_json::to_string(&Recipe::of(
            1,
            &outline(&["Pers", "Called", "Shoe size"]),
            &all,
        ))
        .unwrap();
        assert!(!kept.contains("Ada") && !kept.contains("2031-"), "{kept}");

        let recipe: Recipe = serde_json::from_str(&kept).unwrap();
        let recalled = |headers| recipe.choices_for(&outline(headers), Choices::default());
        assert_eq!(
            recalled(&["Shoe size", "Pers", "Called"]),
            Some(choices(&general))
        );
        assert_eq!(recalled(&["Shoe size", "Pers", "Name"]), None);
        assert!(recipe.has_remedy(&ImportOption::parse(others[1]).unwrap()));
    }

    #[test]
    fn an_encoding_is_not_applied_to_a_file_in_utf_8() {
        let western = choices(&["charset=windows-1252"]);
        let recipe = Recipe::of(1, &outline(&["Name"]), &western);
        assert_eq!(recipe.opening(b"Name\nS\xF8ren"), western);
        assert_eq!(recipe.opening("Name\nSøren".as_bytes()), Choices::default());
        let wide = choices(&["charset=utf-16le"]);
        assert_eq!(
            Recipe::of(1, &outline(&["Id"]), &wide).opening(b"I\0d\0"),
            wide
        );
    }
}
