//! Builds an example for each body from its schema, so that examples cannot drift from it.

use serde_json::{Map, Value, json};

pub(super) struct Examples {
    schemas: Value,
    /// Text by field name, from the examples that request types give, so that answers read like the
    /// requests.
    known_text: Map<String, Value>,
}

impl Examples {
    pub fn new(schemas: Value) -> Self {
        let given = schemas
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, schema)| schema["example"].as_object());
        let known_text = given
            .flatten()
            .filter(|(_, value)| value.is_string())
            .map(|(name, value)| (name.clone(), value.clone()));
        Self {
            known_text: known_text.collect(),
            schemas,
        }
    }

    /// Gives each media type of a request body or a response an example, unless it has one or is a
    /// workbook.
    pub fn add_to(&self, body: &mut Value) {
        for (_, media) in body
            .get_mut("content")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flatten()
        {
            if media.get("example").is_none()
                && media["schema"]["$ref"] != "#/components/schemas/WorkbookFile"
            {
                media["example"] = self.of(&media["schema"], "");
            }
        }
    }

    fn of(&self, schema: &Value, field: &str) -> Value {
        if let Some(example) = schema.get("example").or(schema["enum"].get(0)) {
            return example.clone();
        }
        if let Some(name) = schema["$ref"]
            .as_str()
            .and_then(|path| path.rsplit('/').next())
        {
            return self.of(&self.schemas[name], field);
        }
        if let Some(choice) = schema["oneOf"]
            .as_array()
            .and_then(|choices| choices.iter().find(|choice| choice["type"] != "null"))
        {
            return self.of(choice, field);
        }
        if let Some(parts) = schema["allOf"].as_array() {
            return parts
                .iter()
                .filter_map(|part| self.of(part, field).as_object().cloned())
                .flatten()
                .collect::<Map<_, _>>()
                .into();
        }
        let is_nullable = schema["type"].is_array();
        match (
            schema["type"].as_str().or(schema["type"][0].as_str()),
            schema["format"].as_str(),
        ) {
            (Some("object"), _) => {
                let fields = schema["properties"].as_object().into_iter().flatten();
                fields
                    .map(|(name, schema)| (name.clone(), self.of(schema, name)))
                    .collect::<Map<_, _>>()
                    .into()
            }
            (Some("array"), _) => json!([self.of(&schema["items"], field)]),
            (Some("integer" | "number"), _) => json!(1),
            (Some("boolean"), _) => json!(false),
            (_, Some("uuid")) => json!("019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70"),
            (_, Some("date")) => json!("2026-03-02"),
            (_, Some("date-time")) => json!("2026-03-02T09:15:04.120Z"),
            (Some("string"), _) => self
                .known_text
                .get(field)
                .cloned()
                .unwrap_or(if is_nullable {
                    Value::Null
                } else {
                    json!(field)
                }),
            _ => json!({}),
        }
    }
}
