//! Finding the table in an uploaded file.

use sheet::{Cells, Choices, Form, Outline, Settings, Table};
use unit_of_work::TenantScope;

use super::{FileOutline, Import, upload::refusal};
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
        let order = self.upload.options.date_order;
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
        Ok(
            tokio::task::block_in_place(|| Outline::of(&self.upload.source, form))
                .map_err(refusal)?
                .into(),
        )
    }
}
