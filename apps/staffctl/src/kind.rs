//! The kinds of record that come and go as files.

use clap::ValueEnum;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Employees,
    Assets,
}

impl Kind {
    pub fn service(self) -> &'static str {
        match self {
            Self::Employees => "employee",
            Self::Assets => "asset",
        }
    }

    pub fn collection(self) -> &'static str {
        match self {
            Self::Employees => "employees",
            Self::Assets => "assets",
        }
    }
}

/// For an argument such as `--map tag=Serial`.
pub fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .ok_or("expected a name, an equals sign and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}
