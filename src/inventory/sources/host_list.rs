//! The `host_list` and `advanced_host_list` plugins: names separated by commas, the second with
//! ranges.

use std::path::Path;

use crate::error::{Error, Result};
use crate::event;
use crate::inventory::Inventory;
use crate::inventory::address::{self, RangeFault};
use crate::inventory::graph::UNGROUPED;

/// Names, and their port.
type Hosts = (Vec<String>, Option<i64>);

pub fn read(inventory: &mut Inventory, list: &Path) -> Result<()> {
    add_each(inventory, list, |item| {
        let (name, port) = address::split_port(item);
        Ok((vec![name.to_owned()], port))
    })
}

pub fn read_with_ranges(inventory: &mut Inventory, list: &Path) -> Result<()> {
    add_each(inventory, list, |item| match address::expand(item) {
        Err(fault @ RangeFault::Shape(_)) => {
            let cause = Error::from(fault);
            event::verbose(
                3,
                format_args!("Unable to parse address from hostname, leaving unchanged: {cause}"),
            );
            Ok((vec![item.to_owned()], None))
        }
        outcome => Ok(outcome?),
    })
}

fn add_each(
    inventory: &mut Inventory,
    list: &Path,
    expand: fn(&str) -> Result<Hosts>,
) -> Result<()> {
    for item in list
        .to_string_lossy()
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
    {
        let (names, port) = expand(item)?;
        for name in names {
            if inventory.graph.find_listed(&name).is_none() {
                inventory.graph.add_host(&name, Some(UNGROUPED), port)?;
            }
        }
    }
    Ok(())
}
