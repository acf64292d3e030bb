//! The OpenAPI document, made from the routes' own types.

use axum::http::Method;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::Route;
use super::call::Access;
use super::problem::Problem;

pub struct Document {
    paths: Value,
    schemas: SchemaGenerator,
}

impl Default for Document {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self { paths: json!({}), schemas: settings.into_generator() }
    }
}

impl Document {
    pub fn add<I: JsonSchema, O: JsonSchema>(&mut self, method: &Method, route: &Route) {
        let as_json = |schema| json!({ "application/json": { "schema": schema } });
        let content = as_json(self.schemas.subschema_for::<O>());
        let mut operation = self.operation(route.summary, content, Some(route.access));
        operation["responses"]["429"] = json!({
            "description": "Not done, since the token is past its share of the service or of the held queue",
            "headers": { "Retry-After": { "description": "In seconds", "schema": { "type": "integer" } } },
            "content": as_json(self.schemas.subschema_for::<Problem>()),
        });
        let mut parameters = Vec::new();
        if route.path.contains("{id}") {
            parameters.push(
                json!({ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }),
            );
        }
        let input = I::json_schema(&mut self.schemas);
        let fields = input.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
        let required = input.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        if method == Method::GET {
            for (name, schema) in fields {
                let is_required = required.contains(&name.as_str().into());
                parameters
                    .push(json!({ "name": name, "in": "query", "required": is_required, "schema": schema }));
            }
        } else if !fields.is_empty() {
            // An empty body is taken for `{}`. That lacks a required field, or fails a schema that asks for any one.
            let is_required = !required.is_empty() || input.get("minProperties").is_some();
            let content = as_json(self.schemas.subschema_for::<I>());
            operation["requestBody"] = json!({ "required": is_required, "content": content });
        }
        operation["parameters"] = parameters.into();
        let method = method.as_str().to_lowercase();
        operation["operationId"] = format!(
            "{method}{}",
            route.path.replace("/v1", "").replace(['{', '}'], "").replace(['/', '-'], "_")
        )
        .into();
        self.paths[route.path][method] = operation;
    }

    /// With no `access`, it needs no token.
    pub fn add_text(&mut self, path: &str, summary: &str, access: Option<Access>) {
        self.paths[path]["get"] =
            self.operation(summary, json!({ "text/plain": { "schema": { "type": "string" } } }), access);
    }

    fn operation(&mut self, summary: &str, content: Value, access: Option<Access>) -> Value {
        let problem = json!({ "application/json": { "schema": self.schemas.subschema_for::<Problem>() } });
        let (description, security, problem) = match access {
            None => ("It needs no token.", json!([]), content.clone()),
            Some(Access::Operator) => ("For an operator's token.", json!([{ "token": [] }]), problem),
            Some(Access::Monitor) => {
                ("For a monitor's or an operator's token.", json!([{ "token": [] }]), problem)
            }
            Some(_) => ("For an agent's or an operator's token.", json!([{ "token": [] }]), problem),
        };
        json!({
            "summary": summary,
            "description": description,
            "security": security,
            "responses": {
                "200": { "description": "Done", "content": content },
                "default": { "description": "Not done", "content": problem },
            },
        })
    }

    pub fn finish(mut self) -> Value {
        json!({
            "openapi": "3.1.0",
            "info": { "title": "memsieve", "version": env!("CARGO_PKG_VERSION") },
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            },
        })
    }
}
