//! The `host_list` and `advanced_host_list` plugins: names separated by commas, the second with ranges.

use std::path::Path;

use crate::error::Result;
use crate::inventory::graph::UNGROUPED;
use crate::inventory::{Inventory, address};

pub fn read(inventory: &mut Inventory, list: &Path) -> Result<()> {
    add_each(inventory, list, |item| {
        let (name, port) = address::split_port(item);
        (vec![name.to_owned()], port)
    })
}

pub fn read_with_ranges(inventory: &mut Inventory, list: &Path) -> Result<()> {
    add_each(inventory, list, |item| address::expand(item).unwrap_or_else(|_| (vec![item.to_owned()], None)))
}

fn add_each(inventory: &mut Inventory, list: &Path, expand: fn(&str) -> (Vec<String>, Option<i64>)) -> Result<()> {
    for (names, port) in list.to_string_lossy().split(',').map(str::trim).filter(|item| !item.is_empty()).map(expand) {
        for name in names {
            if inventory.graph.find_listed(&name).is_none() {
                inventory.graph.add_host(&name, Some(UNGROUPED), port)?;
            }
        }
    }
    Ok(())
}
