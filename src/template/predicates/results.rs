//! Tests of a task's result.

use std::rc::Rc;

use crate::error::Result;
use crate::event;
use crate::template::function::Function;
use crate::template::object::{Mapping, Object};

pub const TESTS: &[Function] = functions! {
    "failed" | "failure"(result: Rc<Mapping>) => flag(&result, "failed")?;
    "succeeded" | "success" | "successful"(result: Rc<Mapping>) => !flag(&result, "failed")?;
    "unreachable"(result: Rc<Mapping>) => flag(&result, "unreachable")?;
    "reachable"(result: Rc<Mapping>) => !flag(&result, "unreachable")?;
    "skipped" | "skip"(result: Rc<Mapping>) => flag(&result, "skipped")?;
    "changed" | "change"(result: Rc<Mapping>) => has_changed(&result)?;
    "timedout"(result: Rc<Mapping>) => nested_flag(result.field("timedout")?, "period")?;
    "started"(result: Rc<Mapping>) => job_has(&result, "started")?;
    "finished"(result: Rc<Mapping>) => job_has(&result, "finished")?;
};

fn flag(result: &Mapping, name: &str) -> Result<bool> {
    Object::from(result.field(name)?).is_truthy()
}

fn nested_flag(result: Option<Object>, name: &str) -> Result<bool> {
    if let Some(Object::Dict(result)) = result {
        flag(&result, name)
    } else {
        Ok(false)
    }
}

fn has_changed(result: &Mapping) -> Result<bool> {
    match (result.field("changed")?, result.field("results")?) {
        (None, Some(items @ Object::List(_))) => {
            items.items()?.into_iter().try_fold(false, |changed, item| {
                Ok(changed || nested_flag(Some(item), "changed")?)
            })
        }
        (changed, _) => Object::from(changed).is_truthy(),
    }
}

fn job_has(result: &Mapping, stage: &str) -> Result<bool> {
    let Some(reached) = result.field(stage)? else {
        event::warn(format!(
            "The '{stage}' test expects an async task, but a non-async task was tested"
        ));
        return Ok(true);
    };
    reached.is_truthy()
}
