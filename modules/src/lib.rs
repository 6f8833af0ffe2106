//! The built-in modules and facts.
