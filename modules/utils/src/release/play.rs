//! Changes to settings, inventories, plays and output.

changes! {
    NoCallbackWhitelist since 15: "The setting `callback_whitelist` is gone";
    NoGatherSettings since 18: "The settings `gather_subset`, `gather_timeout` and `fact_path` are gone";
    NoCollectionsPaths since 19: "The setting `collections_paths` is gone, for `collections_path`";
    IniInInventoryFolder since 19: "An inventory folder's `.ini` files are read";
    SecretsAreMasked since 22: "Secrets are shown as `$REDACTED$`, and tasks get the real value of a `no_log` option";
}
