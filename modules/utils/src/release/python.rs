//! Changes to Python modules and plugins.

changes! {
    NoPythonTwo since 17: "Discovery no longer looks for Python 2 or 3.6";
    DiscoveryFrom38 since 18: "Discovery looks for Python 3.13 to 3.8";
    DiscoveryFrom39 since 20: "Discovery looks for Python 3.14 to 3.9";
    DiscoveryTo315 since 22: "Discovery looks for Python 3.15 first";
}
