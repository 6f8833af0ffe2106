//! Which tasks `--tags` and `--skip-tags` choose.

use std::collections::BTreeSet;

use super::block::Block;
use crate::error::Result;
use crate::template::Templar;
use crate::value::{Str, Value};

#[derive(Clone, Debug, Default)]
pub struct TagFilter {
    pub run: BTreeSet<Str>,
    pub skip: BTreeSet<Str>,
}

/// A tag may be a template, and may yield a list of tags.
pub fn render_tags(tags: &[Value], templar: &Templar) -> Result<BTreeSet<Str>> {
    let mut rendered = BTreeSet::new();
    for tag in tags {
        rendered.extend(templar.render(tag)?.as_items().iter().map(Value::to_text));
    }
    Ok(rendered)
}

impl TagFilter {
    pub fn apply(&self, block: &Block, templar: &Templar) -> Result<Block> {
        block.filtered(&mut |task| Ok(self.chooses(&render_tags(&task.keywords.tags, templar)?)))
    }

    pub fn chooses(&self, tags: &BTreeSet<Str>) -> bool {
        let is_tagged = tags.iter().any(|tag| tag != "untagged");
        let names = |asked: &BTreeSet<Str>| !asked.is_disjoint(tags) || (!is_tagged && asked.contains("untagged"));
        let by_default = self.run.contains("all") || (is_tagged && self.run.contains("tagged"));
        let runs = tags.contains("always") || names(&self.run) || (by_default && !tags.contains("never"));
        let is_skipped = if self.skip.contains("all") {
            !tags.contains("always") || self.skip.contains("always")
        } else {
            names(&self.skip) || (is_tagged && self.skip.contains("tagged"))
        };
        runs && !is_skipped
    }
}
