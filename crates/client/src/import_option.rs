//! An import's options, as the services name them in `remedies` and in their messages.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ImportOption {
    Sheet(String),
    Charset(String),
    DateOrder(String),

    /// An empty `header` reads the field from no column.
    Map {
        field: String,
        header: String,
    },

    /// An empty `to` is a blank cell.
    MapValue {
        field: String,
        from: String,
        to: String,
    },

    /// In a remedy the `value` is empty, since only the user knows it.
    Default {
        field: String,
        value: String,
    },

    Sync,
    Force,
    SkipInvalid,
    DryRun,
}

impl ImportOption {
    /// Reads `NAME=VALUE`. It gives `None` for other text, and for an option of a newer service.
    pub fn parse(text: &str) -> Option<Self> {
        let option = match text.split_once('=')? {
            ("sheet", name) => Self::Sheet(name.trim().into()),
            ("charset" | "Content-Type: text/csv; charset", name) => Self::Charset(name.into()),
            ("dateOrder", order) => Self::DateOrder(order.into()),
            ("map", value) => {
                let (field, header) = value.split_once(':')?;
                Self::Map {
                    field: field.into(),
                    header: header.into(),
                }
            }
            ("mapValue", value) => {
                let (field, words) = value.split_once(':')?;
                let (from, to) = words.rsplit_once(':')?;
                Self::MapValue {
                    field: field.into(),
                    from: from.into(),
                    to: to.into(),
                }
            }
            ("default", value) => {
                let (field, value) = value.split_once(':')?;
                Self::Default {
                    field: field.into(),
                    value: value.into(),
                }
            }
            ("sync", "true") => Self::Sync,
            ("force", "true") => Self::Force,
            ("skipInvalid", "true") => Self::SkipInvalid,
            ("dryRun", "true") => Self::DryRun,
            _ => return None,
        };
        Some(option)
    }

    /// Its name and its value. All are parameters of the query but `charset`, which belongs in
    /// `Content-Type`.
    pub fn pair(&self) -> (&'static str, String) {
        match self {
            Self::Sheet(name) => ("sheet", name.clone()),
            Self::Charset(name) => ("charset", name.clone()),
            Self::DateOrder(order) => ("dateOrder", order.clone()),
            Self::Map { field, header } => ("map", format!("{field}:{header}")),
            Self::MapValue { field, from, to } => ("mapValue", format!("{field}:{from}:{to}")),
            Self::Default { field, value } => ("default", format!("{field}:{value}")),
            Self::Sync => ("sync", "true".into()),
            Self::Force => ("force", "true".into()),
            Self::SkipInvalid => ("skipInvalid", "true".into()),
            Self::DryRun => ("dryRun", "true".into()),
        }
    }
}

impl fmt::Display for ImportOption {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, value) = self.pair();
        write!(formatter, "{name}={value}")
    }
}

#[cfg(test)]
mod tests {
    use super::ImportOption;

    #[test]
    fn a_word_may_hold_colons_and_other_text_is_no_option() {
        let word = ImportOption::MapValue {
            field: "status".into(),
            from: "Out: a=b".into(),
            to: String::new(),
        };
        assert_eq!(ImportOption::parse("mapValue=status:Out: a=b:"), Some(word));
        for text in [
            "map=manager:",
            "map=tag:Tag: new",
            "default=category:",
            "sheet=A=B",
            "sync=true",
        ] {
            assert_eq!(ImportOption::parse(text).unwrap().to_string(), text);
        }
        for text in ["Staff", "map=manager", "force=false", "colour=red"] {
            assert_eq!(ImportOption::parse(text), None);
        }
    }
}
