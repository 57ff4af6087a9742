//! A service's advice on an import, as this program's flags, ready to be pasted into a shell.

use api_types::common::FieldError;
use client::{ImportOption, field_errors};

use crate::output::printable;

/// The remedies of at most this many errors and warnings are listed.
const MAX_ADVISED_ERRORS: usize = 10;

/// Quotes a text for a POSIX shell, if it needs that.
fn quoted(text: &str) -> String {
    let text = printable(text);
    if text
        .chars()
        .all(|character| character.is_alphanumeric() || "_-.,/@+".contains(character))
    {
        text
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

fn flag(option: &ImportOption) -> String {
    match option {
        // Standing alone, such a name would be taken for a flag.
        ImportOption::Sheet(name) if name.starts_with('-') => format!("--sheet={}", quoted(name)),
        ImportOption::Sheet(name) => format!("--sheet {}", quoted(name)),
        ImportOption::Charset(name) => format!("--charset {}", quoted(name)),
        ImportOption::DateOrder(order) => format!("--date-order {}", quoted(order)),
        ImportOption::Map { field, header } => {
            format!("--map {}={}", quoted(field), quoted(header))
        }
        ImportOption::MapValue { field, from, to } => {
            format!(
                "--map-value {}:{}={}",
                quoted(field),
                quoted(from),
                quoted(to)
            )
        }
        ImportOption::Default { field, value } if value.is_empty() => {
            format!("--default {}=VALUE", quoted(field))
        }
        ImportOption::Default { field, value } => {
            format!("--default {}={}", quoted(field), quoted(value))
        }
        ImportOption::Sync => "--sync".into(),
        ImportOption::Force => "--force".into(),
        ImportOption::SkipInvalid => "--skip-invalid".into(),
        ImportOption::DryRun => "--dry-run".into(),
    }
}

/// Reads one option, or several switches as in `dryRun=true&force=true`.
fn flags(text: &str) -> Option<String> {
    if let Some(option) = ImportOption::parse(text) {
        return Some(flag(&option));
    }
    let mut flags = Vec::new();
    for part in text.split('&') {
        flags.push(flag(&ImportOption::parse(part)?));
    }
    Some(flags.join(" "))
}

/// Writes the route's options, which stand between backticks in a service's message, as flags.
pub fn with_flags(message: &str) -> String {
    let parts: Vec<String> = message
        .split('`')
        .map(|part| flags(part).unwrap_or_else(|| printable(part)))
        .collect();
    parts.join("`")
}

fn subject(error: &FieldError) -> String {
    let column = printable(error.column.as_ref().unwrap_or(&error.field));
    match (error.row, error.times()) {
        (None, _) => column,
        (Some(row), 1) => format!("{column} in row {row}"),
        (Some(_), _) => format!("{column} in rows {}", field_errors::row_numbers(error)),
    }
}

/// Lists the remedies of these messages, a flag on each line. Remedies that several messages share
/// are listed once.
pub fn remedies<'a>(errors: impl IntoIterator<Item = &'a FieldError>) -> String {
    let mut listed: Vec<&[String]> = Vec::new();
    let mut advice = String::new();
    for error in errors {
        let lines: Vec<String> = error
            .remedies
            .iter()
            .filter_map(|remedy| flags(remedy))
            .collect();
        if lines.is_empty() || listed.contains(&error.remedies.as_slice()) {
            continue;
        }
        if listed.len() == MAX_ADVISED_ERRORS {
            return advice + "--json has the remedies of the other messages.\n\n";
        }
        listed.push(&error.remedies);
        let how = if lines.len() == 1 {
            "you can add"
        } else {
            "you can add one of"
        };
        advice += &format!(
            "For {}, {how}:\n  {}\n\n",
            subject(error),
            lines.join("\n  ")
        );
    }
    advice
}

#[cfg(test)]
mod tests {
    use super::with_flags;

    #[test]
    fn options_become_flags_that_a_shell_reads_as_they_were_meant() {
        for (option, flag) in [
            ("map=manager:ManagerName", "--map manager=ManagerName"),
            ("map=manager:", "--map manager="),
            (
                "map=custom.Cost centre:Boss's $HOME",
                r"--map 'custom.Cost centre'='Boss'\''s $HOME'",
            ),
            (
                "mapValue=status:Out: lent:Assigned",
                "--map-value status:'Out: lent'=Assigned",
            ),
            ("default=category:", "--default category=VALUE"),
            ("sheet=R&D", "--sheet 'R&D'"),
            ("sheet=-old", "--sheet=-old"),
            ("dryRun=true&force=true", "--dry-run --force"),
            ("skipInvalid=true", "--skip-invalid"),
            ("a=b\x1b", "a=b "),
        ] {
            assert_eq!(
                with_flags(&format!("give `{option}`")),
                format!("give `{flag}`")
            );
        }
    }
}
