//! Changes to settings, inventories, plays and output.

changes! {
    NoCallbackWhitelist since 15: "The setting `callback_whitelist` is gone";
    NoBareInclude since 16: "The action `include` is gone, for `import_tasks` and `include_tasks`";
    RetriesWithoutUntil since 16: "`retries` without `until` tries a failed task again";
    RoleFilesInFolders since 17: "`tasks_from` of `import_role`, and its like, may name a file in a folder, where only the last part of the name counted";
    EveryIncludeCounts since 17: "An included role or an empty file gets a line `included:`, and counts as ok";
    VarsAreMappings since 18: "`vars` can no longer be a list of mappings";
    NoGatherSettings since 18: "The settings `gather_subset`, `gather_timeout` and `fact_path` are gone";
    NoCollectionsPaths since 19: "The setting `collections_paths` is gone, for `collections_path`";
    IniInInventoryFolder since 19: "An inventory folder's `.ini` files are read";
    InventoryProfiles since 19: "`ansible-inventory --list` names its `profile`, and a script's `_meta` must have `hostvars`";
    FailedHandlersAreRescued since 19: "A handler that fails in a block with `rescue` counts as rescued";
    LocalDelegateHasNoAddress since 20: "A delegate with a local connection is shown without its address";
    ReservedTagsWarn since 20: "The tags `all`, `tagged` and `untagged` give a warning on a task";
    PlayArgumentSpecs since 20: "Starting at a play's first task adds an empty check of the play's arguments";
    NoParamikoSettings since 20: "The settings `PARAMIKO_*`, and a Galaxy server's `api_version`, are not listed";
    UnifiedResults since 21: "Every result has `failed`, and none has `skipped: false`, `invocation`, or a `msg` or `rc` that is None. `changed_when` and `break_when` leave their verdict in it";
    RetriesCountAhead since 21: "\"Retries left\" is one less, and a callback's `attempts` one more";
    IgnoreErrorsCoversLoop since 21: "`ignore_errors` or `ignore_unreachable` that is true for one item covers the loop. A template there no longer counts as true before it is rendered";
    LoopControlIsChecked since 21: "An invalid `loop_var` or `index_var` always fails the task, and a label that fails only warns";
    ActionsRenderLate since 21: "An action's name may use `item`, and `any_errors_fatal` is rendered";
    RoleFilesFailTheTask since 21: "A missing `tasks_from` or its like fails the task, even if the role has no such folder, and can be rescued";
    GroupByKeepsSpaces since 21: "`group_by` leaves a space in a group's name";
    StatsAreOfTheRun since 21: "A module's `ansible_stats` are for the whole run, unless they say `per_host`";
    BadPriorityWarns since 21: "An `ansible_group_priority` that is no number only warns";
    GeneratorTakesExtraVars since 21: "The `generator` inventory follows the setting `use_extra_vars`";
    GalaxyHeedsRequiresAnsible since 21: "`ansible-galaxy` passes over versions whose `requires_ansible` does not fit, and only warns if there is no folder to list";
    ResultsSayParsed since 22: "A module's result has `ansible_parsed`";
    FailureByRcIsDeprecated since 22: "A result that fails only through its `rc` gives a deprecation warning";
    EmptyDelegateFails since 22: "An empty `delegate_to` fails the task";
    ConfigCoversPlugins since 22: "`ansible-config` covers plugins unless given `-t base`, and lists fewer settings";
    SecretsAreMasked since 22: "Secrets are shown as `$REDACTED$`, and tasks get the real value of a `no_log` option";
}
