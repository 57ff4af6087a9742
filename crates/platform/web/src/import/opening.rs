//! Finding the table in an uploaded file.

use api_types::imports::{DateOrder, FileColumn, FileOutline};
use sheet::{Cells, Choices, Form, Outline, Settings, Table};
use unit_of_work::TenantScope;

use super::{Import, upload::refusal};
use crate::problem::Problem;

impl Import {
    /// Finds the file's header, and reads the values of `default` as one row. So `read` must ask
    /// for no cell to be filled. A file with no header is also told which of [`Settings::required`]
    /// it lacks.
    pub fn open<T>(
        &mut self,
        form: &Form,
        required: &[&[&str]],
        read: impl Fn(&mut Cells<'_>) -> T,
    ) -> Result<(Table, T), Problem> {
        let layout = &self.upload.layout;
        let choices = Choices::read(form, &layout.map, &layout.default).map_err(refusal)?;
        let choices = choices
            .with_values(form, &layout.map_value)
            .map_err(refusal)?;
        let source = std::mem::take(&mut self.upload.source);
        let order = self.upload.options.date_order.map(|order| match order {
            DateOrder::Dmy => sheet::DateOrder::Dmy,
            DateOrder::Mdy => sheet::DateOrder::Mdy,
            DateOrder::Ymd => sheet::DateOrder::Ymd,
        });
        let today = self.unit.today();
        let settings = Settings {
            order,
            today,
            date_at: &|instant| self.unit.date_at(instant),
            required,
        };
        let table = Table::read(source, form, &choices, &settings).map_err(refusal)?;
        let defaults = table.defaults(&choices, read).map_err(refusal)?;
        self.upload.progress.add(table.rows(), 0);
        self.report.describe(&table);
        self.header = Some(table.header().clone());
        Ok((table, defaults))
    }

    /// The file's headers, also where no row of it could be imported.
    pub fn outline(self, form: &Form) -> Result<FileOutline, Problem> {
        let outline = tokio::task::block_in_place(|| Outline::of(&self.upload.source, form));
        let outline = outline.map_err(refusal)?;
        let headers = outline
            .headers
            .into_iter()
            .map(|(header, example)| FileColumn { header, example });
        Ok(FileOutline {
            headers: headers.collect(),
            columns: outline.columns,
            fields: outline.fields,
            sheets: outline.sheets,
            sheet: outline.sheet,
        })
    }
}
