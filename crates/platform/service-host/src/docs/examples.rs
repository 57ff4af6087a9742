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
        let examples = schemas
            .as_object()
            .into_iter()
            .flat_map(Map::values)
            .filter_map(|schema| schema["example"].as_object());

        let mut known_text = Map::new();
        for (field, value) in examples.flatten() {
            if value.is_string() {
                known_text.insert(field.clone(), value.clone());
            }
        }
        Self {
            schemas,
            known_text,
        }
    }

    /// Gives each media type of a request body or a response an example, unless it has one or is a
    /// workbook.
    pub fn add_to(&self, body: &mut Value) {
        let Some(Value::Object(content)) = body.get_mut("content") else {
            return;
        };
        for media in content.values_mut() {
            let is_workbook = media["schema"]["$ref"] == "#/components/schemas/WorkbookFile";
            if media.get("example").is_none() && !is_workbook {
                media["example"] = self.of(&media["schema"], "");
            }
        }
    }

    /// `field` is the name of the property that has this schema.
    fn of(&self, schema: &Value, field: &str) -> Value {
        if let Some(example) = schema.get("example").or(schema["enum"].get(0)) {
            return example.clone();
        }
        if let Some(reference) = schema["$ref"].as_str()
            && let Some(name) = reference.rsplit('/').next()
        {
            return self.of(&self.schemas[name], field);
        }
        if let Some(choices) = schema["oneOf"].as_array()
            && let Some(choice) = choices.iter().find(|choice| choice["type"] != "null")
        {
            return self.of(choice, field);
        }
        if let Some(parts) = schema["allOf"].as_array() {
            return self.of_all(parts, field);
        }

        // A nullable type is written as a list, such as `["string", "null"]`.
        let type_name = schema["type"].as_str().or(schema["type"][0].as_str());
        match (type_name, schema["format"].as_str()) {
            (Some("object"), _) => self.of_object(schema),
            (Some("array"), _) => json!([self.of(&schema["items"], field)]),
            (Some("integer" | "number"), _) => json!(1),
            (Some("boolean"), _) => json!(false),
            (_, Some("uuid")) => json!("019b55c0-7a3e-7c11-9d42-5f0c1b6e8a70"),
            (_, Some("date")) => json!("2026-03-02"),
            (_, Some("date-time")) => json!("2026-03-02T09:15:04.120Z"),
            (Some("string"), _) => self.of_text(schema, field),
            _ => json!({}),
        }
    }

    fn of_all(&self, parts: &[Value], field: &str) -> Value {
        let mut merged = Map::new();
        for part in parts {
            if let Value::Object(fields) = self.of(part, field) {
                merged.extend(fields);
            }
        }
        merged.into()
    }

    fn of_object(&self, schema: &Value) -> Value {
        let properties = schema["properties"].as_object().into_iter().flatten();
        properties
            .map(|(name, schema)| (name, self.of(schema, name)))
            .collect()
    }

    fn of_text(&self, schema: &Value, field: &str) -> Value {
        let is_nullable = schema["type"].is_array();
        match self.known_text.get(field) {
            Some(text) => text.clone(),
            None if is_nullable => Value::Null,
            None => json!(field),
        }
    }
}
