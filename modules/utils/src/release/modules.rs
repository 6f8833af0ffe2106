//! Changes to modules and facts.

changes! {
    EditsReadText since 20: "`lineinfile` and `replace` read a file as text, so an edit turns CRLF into LF";
}
