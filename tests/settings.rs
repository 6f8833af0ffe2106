//! Every setting of ansible-core is read, or has a reason why not.

use tine::config::Setting;

#[test]
fn the_settings_that_tine_lacks_are_those_with_a_reason() {
    let is_wrong = |line: &&str| {
        let (name, reason) = line.split_once(' ').unwrap_or((line, ""));
        Setting::ALL.iter().any(|setting| setting.definition().name == name) != reason.is_empty()
    };
    let wrong: Vec<_> = include_str!("recorded/settings.txt").lines().skip(1).filter(is_wrong).collect();
    assert_eq!(wrong, [""; 0]);
}
