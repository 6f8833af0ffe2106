//! Hides what may be the password in `scheme://user:password@host` or `user:password@host`.

/// As under Ansible it hides too much rather than too little: everything from a colon to the last
/// `@` of an address.
pub fn hide(text: &str) -> String {
    let mut shown = text.to_owned();
    let mut unread = text;
    while let Some((before, _)) = unread.rsplit_once('@')
        && let Some((start, colon)) = login_in(before)
    {
        shown.replace_range(colon + 1..before.len(), "********");
        unread = &text[..start];
    }
    shown
}

/// Where the last address that has a colon begins, and where that colon is. The text itself may be
/// the address.
fn login_in(text: &str) -> Option<(usize, usize)> {
    const MARK: &str = "://";
    let mut starts = text.rmatch_indices(MARK).map(|(start, _)| start).chain([0]);
    starts.find_map(|start| {
        let user = start + MARK.len();
        let length = text
            .as_bytes()
            .get(user..)?
            .iter()
            .position(|byte| *byte == b':')?;
        Some((start, user + length))
    })
}

#[cfg(test)]
mod tests {
    use super::hide;

    #[test]
    fn passwords_are_hidden_as_under_ansible() {
        for (text, shown) in [
            ("git@host:path", "git@host:path"),
            ("user:word@host", "user:********@host"),
            ("https://me:w@rd@host/", "https://me:********@host/"),
            (
                "ftp://a:b@x http://c:d@y",
                "ftp://a:********@x http://c:********@y",
            ),
            ("https://token@host", "https:********@host"),
            ("ééé:é@é", "ééé:********@é"),
            ("@", "@"),
        ] {
            assert_eq!(hide(text), shown);
        }
    }
}
