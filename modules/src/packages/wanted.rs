//! What a task's state means for one of its packages. apt, dnf and dnf5 each tell in their own way
//! how a package stands, and agree on what follows from that.

/// How the host stands to a name in a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Missing,
    /// It is installed in a version that the name does not allow.
    Unfit,
    /// The same, where to install the named one would be to downgrade.
    Superseded,
    Installed,
}

/// What the package manager is to be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    Nothing,
    Install,
    /// If a newer version is on offer.
    Upgrade,
    /// It is missing, and is to stay so.
    Skip,
}

/// What a task wants of the packages that are to be there.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub latest: bool,
    pub only_upgrade: bool,
    pub allow_downgrade: bool,
}

impl Standing {
    pub fn installed_if(is_installed: bool) -> Self {
        match is_installed {
            true => Self::Installed,
            false => Self::Missing,
        }
    }
}

impl Wanted {
    pub fn need(self, standing: Standing) -> Need {
        match standing {
            Standing::Missing if self.only_upgrade => Need::Skip,
            Standing::Missing | Standing::Unfit => Need::Install,
            Standing::Superseded if self.allow_downgrade => Need::Install,
            Standing::Installed if self.latest => Need::Upgrade,
            Standing::Superseded | Standing::Installed => Need::Nothing,
        }
    }
}
