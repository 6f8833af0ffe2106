//! `order` and `serial`.

use crate::error::{Error, Result};
use crate::inventory::{HostId, Inventory};
use crate::value::{Str, Value};

pub fn sort(hosts: &mut [HostId], order: Option<&Str>, inventory: &Inventory) -> Result<()> {
    let order = order.cloned().unwrap_or_else(|| "inventory".into());

    match order.as_str() {
        "inventory" | "reverse_inventory" => {}
        "sorted" | "reverse_sorted" => hosts.sort_by_key(|host| inventory.host_name(*host)),
        "shuffle" => fastrand::shuffle(hosts),
        _ => {
            return Err(Error::options(format!(
                "Invalid 'order' specified for inventory hosts: {order}"
            ))
            .at(order.origin()));
        }
    }

    if order.starts_with("reverse_") {
        hosts.reverse();
    }
    Ok(())
}

/// The last size repeats. A percentage is of all the hosts, and is at least one.
pub fn split<'a>(hosts: &'a [HostId], serial: &[Value]) -> Result<Vec<&'a [HostId]>> {
    let mut batches = Vec::new();
    let mut rest = hosts;

    while !rest.is_empty() {
        let wanted = match serial.get(batches.len()).or(serial.last()) {
            Some(size) => batch_size(size, hosts.len())?,
            None => 0,
        };

        // Zero, or less, stands for all that are left.
        let size = match usize::try_from(wanted) {
            Ok(0) | Err(_) => rest.len(),
            Ok(size) => size.min(rest.len()),
        };
        batches.push(&rest[..size]);
        rest = &rest[size..];
    }

    Ok(batches)
}

fn batch_size(size: &Value, host_count: usize) -> Result<i64> {
    let count = match size.as_str().and_then(|text| text.strip_suffix('%')) {
        Some(percent) => Value::from(percent)
            .to_int()
            .map(|percent| ((percent as f64 / 100.0 * host_count as f64) as i64).max(1)),
        None => size.to_int().or_else(|| Some(size.to_f64()? as i64)),
    };

    count.ok_or_else(|| {
        Error::general(format!(
            "`serial` takes numbers and percentages, not {size:?}."
        ))
        .at(size.origin())
    })
}
