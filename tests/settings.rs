//! Every setting of ansible-core is read, is refused, or has a reason why not.

use std::fs;

use tine::config::Setting;

#[test]
fn no_setting_of_ansible_core_is_unknown() {
    let names = include_str!("recorded/settings.txt").lines().skip(1);
    assert_eq!(
        Vec::from_iter(names.filter(|name| Setting::named(name).is_none())),
        [""; 0]
    );
}

#[test]
fn a_setting_has_a_reason_exactly_if_no_code_reads_it() {
    let files = glob::glob(concat!(env!("CARGO_MANIFEST_DIR"), "/src/**/*.rs"))
        .unwrap()
        .flatten()
        // That one says which releases list a setting, and reads none of those.
        .filter(|file| !file.ends_with("config/earlier.rs"));
    let code: String = files
        .map(|file| fs::read_to_string(file).unwrap())
        .collect();
    let mentions = code.split("Setting::").skip(1);
    let read: Vec<_> = mentions
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
        .collect();
    let is_wrong = |setting: &&Setting| {
        let is_read = read.contains(&&*format!("{setting:?}"))
            || tine::playbook::Keyword::for_setting(**setting).is_some();
        setting.definition().is_of_ansible_core()
            && is_read != setting.definition().unread.is_empty()
    };
    assert_eq!(
        Vec::from_iter(Setting::ALL.iter().filter(is_wrong)),
        [&Setting::Home; 0]
    );
}
