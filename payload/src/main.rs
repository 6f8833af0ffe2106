//! The runner: the static program that tine keeps on a host. Its argument is the line with which it reports for work.

#[cfg(not(any(target_feature = "crt-static", clippy)))]
compile_error!("the runner must be linked statically: hosts do not have the libraries of this machine");

fn main() -> std::io::Result<()> {
    tine_payload::runner::serve(&std::env::args().nth(1).unwrap_or_default())
}
