//! Changes to templates, conditions, filters and lookups.

changes! {
    NativeValues since 19: "A template gives a value of any type, where it used to give text";
    BooleanConditions since 19: "A condition must give a boolean";
}
