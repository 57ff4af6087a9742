//! `export`.

use std::{
    cell::Cell,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use clap::Args;
use indicatif::{HumanBytes, HumanCount};
use reqwest::Method;

use crate::{
    connection::Connection,
    exit::Exit,
    kind::{Kind, name_and_value},
    progress,
};

#[derive(Args)]
pub struct Export {
    kind: Kind,

    /// Where to write; standard output if absent. A name that ends in .xlsx gives a workbook
    file: Option<PathBuf>,

    /// A filter of the list, such as status=Active. May be repeated
    #[arg(long, value_parser = name_and_value, value_name = "NAME=VALUE")]
    filter: Vec<(String, String)>,

    /// For standard output, or a file whose name does not tell
    #[arg(long, value_parser = ["csv", "xlsx"])]
    format: Option<String>,
}

impl Export {
    pub async fn run(self, connection: &Connection) -> Result<Exit> {
        match &self.file {
            Some(path) if path != Path::new("-") => self.save(connection, path).await?,
            _ => self.download(connection, &mut std::io::stdout()).await?,
        }
        Ok(Exit::Success)
    }

    /// Writes a temporary file first, so that a transfer that breaks off does not replace a whole
    /// file with half of one.
    async fn save(&self, connection: &Connection, path: &Path) -> Result<()> {
        let cannot_write = || format!("cannot write {}", path.display());
        let folder = path.parent().unwrap_or(path);
        let mut temporary = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;

        self.download(connection, &mut temporary).await?;
        temporary.persist(path).with_context(cannot_write)?;
        Ok(())
    }

    fn is_workbook(&self) -> bool {
        if let Some(format) = &self.format {
            return format == "xlsx";
        }
        let extension = self.file.as_deref().and_then(Path::extension);
        extension.is_some_and(|extension| extension.eq_ignore_ascii_case("xlsx"))
    }

    async fn download(&self, connection: &Connection, target: &mut impl Write) -> Result<()> {
        let service = connection.service(self.kind.service())?;
        let mut request = service
            .request(Method::GET, &["api", self.kind.collection(), "export"])
            .query(&self.filter);
        if self.is_workbook() {
            request = request.query(&[("format", "xlsx")]);
        }

        let received = Cell::new(Received::default());
        let transfer = async {
            let mut response = service.execute(request).await?;
            while let Some(chunk) = response.chunk().await.context("the export broke off")? {
                target.write_all(&chunk)?;
                received.set(received.get().with(&chunk));
            }
            Ok(target.flush()?)
        };
        progress::during(|| self.progress_message(received.get()), transfer).await
    }

    fn progress_message(&self, received: Received) -> String {
        let collection = self.kind.collection();
        if !self.is_workbook() {
            // The first line is the header.
            let rows = received.lines.saturating_sub(1);
            format!("Exported {} rows of {collection}", HumanCount(rows))
        } else if received.bytes == 0 {
            format!("Waiting for the workbook of {collection}")
        } else {
            format!("Exported {} of {collection}", HumanBytes(received.bytes))
        }
    }
}

/// How much has come. A line break in a quoted CSV cell ends no line.
#[derive(Clone, Copy, Default)]
struct Received {
    bytes: u64,
    lines: u64,
    is_in_quotes: bool,
}

impl Received {
    fn with(mut self, chunk: &[u8]) -> Self {
        self.bytes += chunk.len() as u64;
        for byte in chunk {
            match byte {
                b'"' => self.is_in_quotes = !self.is_in_quotes,
                b'\n' if !self.is_in_quotes => self.lines += 1,
                _ => {}
            }
        }
        self
    }
}
