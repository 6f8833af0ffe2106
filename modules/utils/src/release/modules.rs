//! Changes to modules and facts.

changes! {
    NullIsChecked since 15: "A null for an option that is required, or has a default, is checked against the option's type";
    AptRemovesHeld since 15: "`apt` heeds `allow_change_held_packages` when it removes";
    OfflineReloadWarns since 15: "`systemd_service` only warns if `daemon_reload` fails in a chroot";

    ModeClausesChain since 16: "In a symbolic `mode`, `X` and `g=u` see what the earlier clauses have done";
    SetgidFolderGivesGroup since 16: "A new file in a setgid folder gets that folder's group";
    DebconfComparesPasswords since 16: "`debconf` reports no change for a password that is set already";
    SelectionNeedsPackage since 16: "`dpkg_selections` fails for a package that dpkg does not know";
    FindPassesLockedFolders since 16: "`find` goes on past a folder that it may not read";
    NoGetMd5 since 16: "`stat` has no option `get_md5`";

    ReplacedFileKeepsXattrs since 17: "A file that is replaced keeps its access lists and extended attributes";
    RemoteCopyKeepsSource since 17: "`copy` with `remote_src` gives a file that it replaces the mode of the source";
    NoYumFact since 17: "The fact `pkg_mgr` is never `yum`";
    AmznIsRedHat since 17: "The `os_family` of Amzn and MIRACLE is `RedHat`, and that of ALP-Dolomite is `Suse`";
    DebTakesRecommends since 17: "`apt` heeds `install_recommends` for what a `deb` itself recommends";
    AptCleanIsChange since 17: "`apt` with only `clean` reports a change";
    PpaOverHttps since 17: "`apt_repository` writes a PPA's address as `https://ppa.launchpadcontent.net`";
    SourceListKeepsLink since 17: "`apt_repository` writes through a link, where it used to replace it";
    Deb822FieldsSorted since 17: "`deb822_repository` sorts the fields, where they used to follow the task's order";
    KnownHostsKeepsMarked since 17: "`known_hosts` does not replace a line that has `@cert-authority` or `@revoked`";
    TarComparesLinks since 17: "`unarchive` unpacks again if a link has another target";
    FindStopsAtUndecodable since 17: "`find` with `contains` gives up a path at a file that is not UTF-8, and warns";
    UriRaisesSkip since 17: "`uri` in check mode is skipped on the controller, and its result lacks `failed`";
    UriHeedsForce since 17: "`uri` heeds `force`";
    AsyncStatusInCheckMode since 17: "`async_status` runs in check mode";

    TarComparesContent since 18: "`unarchive` unpacks again if a file has another size or content, but the same time";
    UpgradeCountsRemovals since 18: "`apt` reports a change for an upgrade that only removes";
    ChecksumBeforePlacing since 18: "`get_url` keeps the old file if a download has the wrong checksum, where it used to remove it";
    HardLinkFollows since 18: "`file` heeds `follow` for the source of a hard link";
    RuntimeUnitIsDisabled since 18: "`systemd_service` does not count `enabled-runtime` as enabled";
    FailedMaskFails since 18: "`systemd_service` fails if a unit cannot be masked or unmasked";
    HomeModeCounts since 18: "`user` heeds `HOME_MODE` for a home that it makes itself";
    SectorsAreNumbers since 18: "A disk's `sectors` is a number of its own sectors, where it was text that counted 512 bytes";
    SlMicroIsSuse since 18: "The `os_family` of SL-Micro is `Suse`";

    NullIsEmptyText since 19: "A null for a text option that is required, or has a default, is empty text and no fault";
    CauseApartFromMessage since 19: "A module's `msg` leaves out the system's error, and `slurp`'s starts with a capital";
    ActionFaultsAreFinal since 19: "`failed_when` and `until` have no say when `assemble`, `copy`, `script`, `template`, `unarchive` or `uri` gives up on the controller, as for a missing `src`";
    ArgumentsAreSorted since 19: "A module gets its arguments sorted, and not in the task's order";
    JobFlagsAreBooleans since 19: "A job's `started` and `finished` are booleans, and not 0 or 1";
    AssembleInCheckMode since 19: "`assemble` runs in check mode";
    FileDiffOnRequest since 19: "`file` returns `diff` only with `--diff`";
    TempfileRefusesSlash since 19: "`tempfile` refuses a slash in `prefix` or `suffix`";
    RpmEpochIsText since 19: "`package_facts` gives an rpm's `epoch` as text";
    LmdeIsDebian since 19: "The `os_family` of Linux Mint Debian Edition is `Debian`, and that of openSUSE MicroOS is `Suse`";

    EditsReadText since 20: "`lineinfile`, `blockinfile` and `replace` read a file as text: `\\w` is Unicode, bytes outside the `encoding` fail, and an edit by `lineinfile` or `replace` turns CRLF into LF";
    EncodingOptions since 20: "The options `encoding`, `get_selinux_context` and `install_python_debian` show in `invocation` and the host's log";
    CopyLeavesFilledFolders since 20: "`copy` of a tree does not correct the owner or `directory_mode` of an existing folder that holds one of its files";
    FetchNamesFile since 20: "`fetch` returns `file` after a download too";
    DebDependenciesAreAutomatic since 20: "`apt` marks what it installs for a `deb` as automatic";
    SubmodulesTrackTheirBranch since 20: "`git` with `track_submodules` looks at each submodule's own branch, and not at `master`";
    EmptyVirtualenvIsChange since 20: "`pip` reports a change when it makes a `virtualenv` for no packages";
    KnownHostsGivesStatus since 20: "`known_hosts` returns `rc` when the key is for another host";
    VolumesByGroup since 20: "The fact `lvm` lists each group's volumes";
    UniventionIsDebian since 20: "The `os_family` of Univention Corporate Server is `Debian`";

    AptRepositoryIsDeprecated since 21: "`apt_key` and `apt_repository` are deprecated";
    CommandFailureIsSentence since 21: "A failed `command` or `shell` says \"The command exited with a non-zero return code.\"";
    ArmorOptions since 21: "The options `armor`, `include` and `exclude` show in `invocation` and the host's log";
    DiskUsage since 21: "`stat` and `find` return `disk_usage_bytes`";
    FindNamesEncoding since 21: "`find` says \"Failed to decode\" of a file that is not in its `encoding`";
    FileNeedsLookablePath since 21: "`file` fails for a path that leads through a file, and warns of one that it may not look at";
    RemoteTreeTakesDirectoryMode since 21: "`copy` of a folder with `remote_src` gives `dest` the `directory_mode`";
    AptHeedsLeastVersion since 21: "`apt` fails for `name>=version` if only an older version can be had";
    AptMakesMissingLists since 21: "`apt` fetches its lists if their folder is missing";
    DebRecommendsAreOptional since 21: "`apt` passes over what a `deb` recommends and cannot be had";
    Deb822KeepsName since 21: "`deb822_repository` keeps the case, dots and underscores of `name` in a new file's name";
    GitChecksCommit since 21: "`git` fails in check mode, and without `clone`, for a `version` that the remote lacks";
    GitDiffFetchesRefspec since 21: "`git` heeds `refspec` and `force` when it fetches for a diff";
    PipEditsEachPackage since 21: "`pip`'s `editable` covers every name, and excludes `requirements`";
    PipResolvesInCheckMode since 21: "`pip` in check mode asks which package a path or a URL holds";
    ApkIsQueried since 21: "`package_facts` needs `apk query`";
    GetentNeedsSeparator since 21: "`getent` refuses an empty `split`";
    UserReturnsAllGroups since 21: "`user` always returns `groups`, with all that the account has";
    AppendNeedsGroups since 21: "`user` fails for `append` without `groups`";
    PlaceholderHomesStayAbsent since 21: "`user` does not make a missing home that is `/nonexistent`, `/dev/null` or `/var/empty`";
    SeuserNeedsSelinux since 21: "`user` ignores `seuser` on a host without SELinux";
    BusyBoxEditsAccounts since 21: "With BusyBox, `user` changes every field and locks passwords, and `group` refuses `force`";
    BhyveByProductName since 21: "A guest of bhyve has that `virtualization_type` even if it can be a host too";

    FailedProgramAsGiven since 22: "When a module's program fails, `cmd` is a list, and no password in it is starred out";
    MissingTemplateIsResult since 22: "`failed_when` and `until` have a say when the `src` of `template` is missing";
    ActionSkipsAreResults since 22: "A skipped `fetch`, `raw`, `script`, `unarchive` or `wait_for_connection` returns `changed` and `msg`";
    GitKeepsLocalCommits since 22: "`git` without `force` fails rather than drop a branch's local commits";
    SourceLinesAreChecked since 22: "`apt_repository` refuses a line that lacks a part, and compares lines with their spaces";
    MultipartIsRaw since 22: "`uri` sends a multipart form in chunks, and its files without base64";
    GetUrlFailureHasReason since 22: "A failed `get_url` says \"Request failed with msg\" and the reason";
    VirtualenvIsAbsolute since 22: "`pip` takes a relative `virtualenv` from the login folder, and returns its full path";
    GetentServiceNeedsGlibc since 22: "`getent` refuses `service` on a host without glibc";
    KeyLinksCount since 22: "`user` takes a dangling link for an existing SSH key";
    UserMovesHomeWithCare since 22: "`user` heeds `move_home` and checks `shell` with BusyBox, and with `local` moves no home that is missing";
    CpeAndPathFacts since 22: "There are the facts `distribution_cpe_name` and `device_links.paths`";
    UnionTechIsRedHat since 22: "UnionTech's server is a `distribution` of its own, in the family `RedHat`";
}
