//! The way in: renders values, and evaluates expressions and conditions, against one set of
//! variables.

use std::path::PathBuf;
use std::sync::Arc;

use super::eval::{Scope, Usage};
use super::object::Object;
use super::stdlib::text::is_space;
use super::syntax::tree::Template;
use super::{Engine, Syntax, Variable, Variables, is_template, lookups, text_mode};
use crate::config::Setting;
use crate::error::{Error, ErrorKind, Result};
use crate::event;
use crate::value::{Dict, Origin, Str, Value};

const FOR_OLD_PLAYBOOKS: &str = "If the playbook was written for ansible-core 2.18 or earlier, set \
    `ansible_release = 2.18` under [tine] in ansible.cfg, or TINE_ANSIBLE_RELEASE=2.18.";

#[derive(Clone)]
pub struct Templar {
    engine: Arc<Engine>,
    variables: Arc<dyn Variables>,
    /// Where `include`, `import` and `extends` look, if not in the playbook's folder.
    pub(super) include_path: Option<Arc<[PathBuf]>>,
    /// The action of the task that it renders for, if that is known.
    action: Option<Str>,
}

impl Templar {
    pub fn new(engine: &Arc<Engine>, variables: Arc<dyn Variables>) -> Templar {
        Templar {
            engine: engine.clone(),
            variables,
            include_path: None,
            action: None,
        }
    }

    pub fn for_action(&self, action: &Str) -> Templar {
        Templar {
            action: Some(action.clone()),
            ..self.clone()
        }
    }

    pub fn action(&self) -> Option<&str> {
        self.action.as_deref()
    }

    /// For the same task.
    pub(super) fn with_variables(&self, variables: Arc<dyn Variables>) -> Templar {
        Templar {
            action: self.action.clone(),
            ..Templar::new(&self.engine, variables)
        }
    }

    pub fn engine(&self) -> &Arc<Engine> {
        &self.engine
    }

    pub fn variables(&self) -> &Arc<dyn Variables> {
        &self.variables
    }

    /// Renders every template in a value. `omit` is dropped from containers, but the whole may be
    /// [`Value::Omit`].
    pub fn render(&self, value: &Value) -> Result<Value> {
        if value.is_plain() {
            return Ok(value.clone());
        }
        self.render_in(&Scope::new(self), value)
    }

    /// Like [`Templar::render`], for a value that becomes a variable: a fact, or a loop's items.
    pub fn render_to_keep(&self, value: &Value) -> Result<Value> {
        match self.engine.text_mode() {
            Some(_) if !value.is_plain() => text_mode::render_to_keep(self, value),
            _ => self.render(value),
        }
    }

    pub(super) fn render_in(&self, scope: &Scope, value: &Value) -> Result<Value> {
        finished(scope, value).map(|rendered| self.with_omissions(rendered))
    }

    fn with_omissions(&self, value: Value) -> Value {
        match self.engine.text_mode() {
            Some(mode) => mode.with_omissions(value),
            None => value,
        }
    }

    /// Like [`Templar::render`], where `omit` had no meaning before 2.19, and was a random text.
    pub fn render_setting(&self, value: &Value) -> Result<Value> {
        if value.is_plain() {
            return Ok(value.clone());
        }
        finished(&Scope::new(self), value)
    }

    /// Whether it is that random text.
    pub fn is_omit_text(&self, value: &Value) -> bool {
        self.engine
            .text_mode()
            .is_some_and(|mode| mode.is_omit(value))
    }

    /// Before 2.19, `omit` is a string that may lie anywhere in a task's rendered arguments.
    pub fn without_omitted(&self, args: Dict) -> Dict {
        match self.engine.text_mode() {
            Some(mode) => mode.without_omitted(&args),
            None => args,
        }
    }

    /// Like [`Templar::render`], but if that yields a variable's list or dict, what is in it is
    /// left as it was written.
    pub fn render_outermost(&self, value: &Value) -> Result<Value> {
        let scope = Scope::new(self);
        let opened = scope.open(value);
        let written = match &opened {
            Object::List(list) => list.unread(&self.variables).map(Value::from),
            Object::Dict(mapping) => mapping.unread(&self.variables).map(Value::from),
            _ => None,
        };
        written.map_or_else(
            || {
                opened
                    .finish(&scope)
                    .map(|rendered| self.with_omissions(rendered))
                    .map_err(|error| error.at(value.origin()))
            },
            Ok,
        )
    }

    /// Like [`Templar::render`], but what fails is replaced by a note, and warned of. Before
    /// 2.19 it stays as it was written.
    pub fn render_lossy(&self, value: &Value) -> Value {
        if value.is_plain() || self.engine.text_mode().is_some() {
            return self.render(value).unwrap_or_else(|_| value.clone());
        }
        let scope = Scope::lossy(self, |_| true);
        let rendered = scope
            .open(value)
            .finish(&scope)
            .or_else(|error| scope.recover(&error).map(Value::from));
        scope.warn_of_recoveries();
        rendered.unwrap_or_else(|_| value.clone())
    }

    /// Evaluates what would stand between `{{` and `}}`. Before 2.19 the result is what such a
    /// template gives, and the expression is rendered first.
    pub fn evaluate(&self, expression: &Str) -> Result<Value> {
        let scope = Scope::new(self);
        let Some(manner) = scope.manner() else {
            return evaluate(&scope, expression, Usage::Value);
        };

        text_mode::evaluate_rendered(&scope, manner, expression)
            .and_then(|result| result.finish(&scope))
            .map_err(|error| error.at(expression.origin()))
    }

    /// Like [`Templar::evaluate`], but what is undefined is replaced by a note, and warned of.
    pub fn evaluate_lossy(&self, expression: &Str) -> Result<Value> {
        let scope = Scope::lossy(self, |error| error.kind() == ErrorKind::Undefined);
        let value = evaluate(&scope, expression, Usage::Value);
        scope.warn_of_recoveries();
        value
    }

    /// One variable, fully rendered.
    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.setting(name)?.map(|value| self.with_omissions(value)))
    }

    /// The same, as [`Templar::render_setting`] gives it.
    pub fn setting(&self, name: &str) -> Result<Option<Value>> {
        match self.variables.get(name)? {
            Some(Variable::Stored(value)) if value.is_plain() => Ok(Some(value)),
            Some(variable) => {
                let scope = Scope::new(self);
                scope.open_named(name, variable).finish(&scope).map(Some)
            }
            None => Ok(None),
        }
    }

    /// The items of a `with_<lookup>` loop, given its terms as they are written.
    pub fn with_items(&self, lookup: &str, terms: &Value, action: &str) -> Result<Vec<Value>> {
        lookups::loop_items(&Scope::new(self), lookup, terms, action)
            .map_err(|error| error.at(terms.origin()))
    }

    /// The folders in which a task's files are looked for.
    pub fn search_path(&self) -> Result<Vec<PathBuf>> {
        let folders = match self.variable("ansible_search_path")? {
            Some(folders) => folders,
            None => self
                .variable("role_path")?
                .unwrap_or_else(|| self.engine.loader().basedir().into()),
        };
        Ok(folders
            .as_items()
            .iter()
            .map(|folder| folder.to_string().into())
            .collect())
    }

    /// Decides a `when`, an `until` or an assertion. From 2.19 on it must come out as a boolean.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        let origin = condition.origin();
        let placed = |error: Error| match error.kind() {
            ErrorKind::Undefined => error
                .context("Error while evaluating conditional")
                .at(origin),
            _ => error.at(origin),
        };

        if let Some(mode) = self.engine.text_mode() {
            return text_mode::condition(self, mode.manner, condition).map_err(placed);
        }

        let result = self.condition_result(condition).map_err(placed)?;
        if let Value::Bool(truth) = result {
            return Ok(truth);
        }
        let (truth, kind) = (Value::Bool(result.is_truthy()), result.type_name());
        let place = result
            .as_text()
            .and_then(Str::source)
            .or(origin)
            .map_or("<unknown>".into(), Origin::to_string);
        let place = Value::from(place).repr();
        let fault = format!(
            "Conditional result ({truth}) was derived from value of type '{kind}' at {place}. \
             Conditionals must have a boolean result."
        );
        self.tolerate(&fault, &fault, origin)?;
        Ok(result.is_truthy())
    }

    fn condition_result(&self, condition: &Value) -> Result<Value> {
        let origin = condition.origin();
        let expression = match self.stripped_condition(condition, origin)? {
            Value::Str(text) if Syntax::default().surrounds(&text) => {
                // A template may yield the expression. Any other result is taken for the outcome.
                match self.stripped_condition(&self.render(&text.into())?, origin)? {
                    Value::Str(expression) => expression,
                    outcome => {
                        let advice = "Conditionals should not be surrounded by templating delimiters such as {{ }} or {% %}.";
                        event::deprecated(advice, "2.23", origin);
                        return not_omitted(outcome);
                    }
                }
            }
            Value::Str(expression) => expression,
            truth @ Value::Bool(_) => return Ok(truth),
            other if self.allows_broken_conditionals() => return self.render(&other),
            _ => fail!("Conditional expressions must be strings."),
        };
        not_omitted(evaluate(&Scope::new(self), &expression, Usage::Condition)?)
    }

    fn stripped_condition(&self, condition: &Value, origin: Option<&Origin>) -> Result<Value> {
        match (
            condition,
            condition.as_str().map(|text| text.trim_matches(is_space)),
        ) {
            (Value::None, _) | (_, Some("")) => {
                let warning = "Empty conditional expression was evaluated as True.";
                self.tolerate(
                    "Empty conditional expressions are not allowed.",
                    warning,
                    origin,
                )?;
                Ok(true.into())
            }
            (Value::Str(text), Some(stripped)) if stripped.len() < text.len() => {
                Ok(text.derive(stripped).into())
            }
            _ => Ok(condition.clone()),
        }
    }

    fn allows_broken_conditionals(&self) -> bool {
        self.engine.config().flag(Setting::AllowBrokenConditionals)
    }

    fn tolerate(&self, fault: &str, warning: &str, origin: Option<&Origin>) -> Result<()> {
        if !self.allows_broken_conditionals() {
            return Err(Error::general(fault)
                .with_help(FOR_OLD_PLAYBOOKS)
                .at(origin));
        }
        event::deprecated(warning, "2.23", origin);
        Ok(())
    }
}

fn finished(scope: &Scope, value: &Value) -> Result<Value> {
    let rendered = scope.open(value).finish(scope);
    rendered.map_err(|error| error.at(value.origin()))
}

fn not_omitted(value: Value) -> Result<Value> {
    if matches!(value, Value::Omit) {
        fail!("A template was resolved to an Omit scalar.");
    }
    Ok(value)
}

pub(super) fn untrusted_expression() -> Error {
    Error::general("Encountered untrusted template or expression.")
}

pub(super) fn parse_trusted(scope: &Scope, expression: &Str) -> Result<Arc<Template>> {
    if !expression.is_trusted() {
        return Err(untrusted_expression().with_help(
            "Expressions must be written in a playbook, a role or a variables file, not built from text.",
        ));
    }

    let engine = scope.engine();
    engine.parse_expression(expression).map_err(|error| {
        if !is_template(expression) || engine.text_mode().is_some() {
            return error;
        }
        error
            .with_help("Template delimiters are not supported in expressions.")
            .with_help(FOR_OLD_PLAYBOOKS)
    })
}

fn evaluate(scope: &Scope, expression: &Str, usage: Usage) -> Result<Value> {
    let template = parse_trusted(scope, expression)?;
    let result = scope
        .run(&template, expression, usage)
        .unwrap_or_else(Object::Marker);
    result
        .finish(scope)
        .map_err(|error| error.at(expression.origin()))
}
