//! Changes to templates, conditions, filters and lookups.

changes! {
    IncludesGetCopies since 15: "A file that a template includes gets a copy of a list or dict that the template has set";
    UnorderedSetFilters since 16: "`union`, `intersect`, `difference` and `symmetric_difference` no longer keep the order of a list";
    HostvarsListsLocalhost since 16: "A loop over `hostvars` comes to the implicit `localhost` too";
    DecimalSequences since 17: "The lookup `sequence` no longer reads hexadecimal and octal numbers";
    PasswordTermWins since 17: "An option in a term of the lookup `password` puts an end to all that are given by name";
    HostvarsHidesLocalhost since 19: "A loop over `hostvars` leaves out the implicit `localhost` again";
    NativeValues since 19: "A template gives a value of any type, where it used to give text, or data if the text read as a list, a dict, `True` or `False`";
    BooleanConditions since 19: "A condition must give a boolean";
    ConditionsAreExpressions since 19: "A condition is no longer rendered as a template before it is evaluated";
    SetFactKeepsText since 19: "`set_fact` no longer makes a boolean of the text yes, no, true or false";
    ManagedIsAVariable since 19: "A variable named `ansible_managed` beats the setting";
    FirstFoundSkipsFiles since 19: "Outside a `with_first_found` loop, `first_found` no longer tries the folder `files`";
    InvalidUtf8Refused since 19: "A module's result and `from_json` fail on text that is not UTF-8, unless `module_strict_utf8_response` is off";
    TopLevelFactsDeprecated since 20: "A fact that is read by its top-level name gives a warning, unless `inject_facts_as_vars` is set";
    VarsDeprecated since 20: "The dict `vars` gives a warning";
    IncludeVarsWantsLists since 20: "`extensions` of `include_vars` must be a list, and text for `ignore_files` gives a warning";
    StrictMatchType since 20: "`match_type` of the test `regex` must be `search`, `match` or `fullmatch`";
    FiltersOfPython314 since 20: "As in Python 3.14, `wordwrap` leaves no blank before a word that it breaks, and `b64decode` reads on after padding";
    SaltsAreEncoded since 21: "`password_hash` and `password` encode a given salt as libxcrypt does, so the hash is another";
    YamlDecryptsVaults since 21: "`to_yaml` and `to_nice_yaml` write a vault value as its plain text";
    FirstFoundFollowsAction since 21: "`first_found` tries the folder that suits the task, such as `files` or `vars`, outside loops too";
    SubfolderNotDoubled since 21: "A name such as `files/a` is no longer looked for in `files/files` first";
    StrftimeOfDatetime since 21: "The filter `strftime` knows `%f`, and its `%z` and `%Z` are empty without `utc`";
    DebugDropsNone since 21: "`debug` drops a `msg` that is None";
    DebugSkipsWithMessage since 22: "`debug` has a `msg` when it skips for its `verbosity`";
}
