//! Changes to Python modules and plugins.

changes! {
    DiscoveryTo312 since 16: "Discovery looks for Python 3.12 first, and no longer for 3.5";
    NoPythonTwo since 17: "Discovery no longer looks for Python 2 or 3.6";
    NoPlatformPython since 17: "Discovery no longer prefers the distribution's own Python, and `auto_legacy` is `auto`";
    UnknownOptionsArgument since 17: "Modules get `_ansible_ignore_unknown_opts` and `_ansible_target_log_info`";
    DiscoveryFrom38 since 18: "Discovery looks for Python 3.13 to 3.8";
    TaggedData since 19: "Plugins get values that are marked as trusted, and modules get `_ansible_tracebacks_for` in place of `_ansible_string_conversion_action`";
    CacheKeysHaveSchema since 19: "A cache plugin's keys start with `s1_`";
    HiddenLoopsKeepItems since 19: "A callback gets the `results` of a loop with `no_log`, each item hidden";
    NoModuleFailureText since 19: "A module that gives no result no longer fails with \"MODULE FAILURE\"";
    DiscoveryFrom39 since 20: "Discovery looks for Python 3.14 to 3.9";
    InvocationArgument since 21: "Modules get `_ansible_inject_invocation`";
    ActionsCallForChanges since 21: "An action plugin's `add_host`, `add_group` and `_ansible_notify` are no longer read from its result";
    CallbackOptionsFromVariables since 21: "Extra variables set the options of callback plugins";
    DiscoveryTo315 since 22: "Discovery looks for Python 3.15 first";
}
