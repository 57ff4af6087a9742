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
    Exit,
    connection::Connection,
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
        let Some(path) = self.file.as_ref().filter(|path| *path != Path::new("-")) else {
            return self
                .download(connection, &mut std::io::stdout())
                .await
                .map(|()| Exit::Fine);
        };
        // A transfer that breaks off must not replace a whole file with half of one.
        let cannot_write = || format!("cannot write {}", path.display());
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))
            .with_context(cannot_write)?;
        self.download(connection, &mut draft).await?;
        draft.persist(path).with_context(cannot_write)?;
        Ok(Exit::Fine)
    }

    fn is_workbook(&self) -> bool {
        let ending = self
            .file
            .as_deref()
            .and_then(Path::extension)
            .and_then(|ending| ending.to_str());
        self.format
            .as_deref()
            .or(ending)
            .is_some_and(|format| format.eq_ignore_ascii_case("xlsx"))
    }

    async fn download(&self, connection: &Connection, target: &mut impl Write) -> Result<()> {
        let service = connection.service(self.kind.service())?;
        let collection = self.kind.collection();
        let request = service
            .request(Method::GET, &["api", collection, "export"])
            .query(&self.filter);
        let request = request.query(&[("format", self.is_workbook().then_some("xlsx"))]);
        let bytes = Cell::new(0);
        let lines = Cell::new(0_u64);
        let mut is_quoted = false;
        let words = || match (self.is_workbook(), bytes.get()) {
            (true, 0) => format!("Waiting for the workbook of {collection}"),
            (true, bytes) => format!("Exported {} of {collection}", HumanBytes(bytes)),
            (false, _) => format!(
                "Exported {} rows of {collection}",
                HumanCount(lines.get().saturating_sub(1))
            ),
        };
        progress::during(words, async {
            let mut response = service.send(request).await?;
            while let Some(chunk) = response.chunk().await.context("the export broke off")? {
                target.write_all(&chunk)?;
                bytes.update(|bytes| bytes + chunk.len() as u64);
                for byte in chunk {
                    is_quoted ^= byte == b'"';
                    lines.update(|lines| lines + u64::from(byte == b'\n' && !is_quoted));
                }
            }
            Ok(target.flush()?)
        })
        .await
    }
}
