//! The `tine` command, which also answers to the names of Ansible's commands.

/// With the C library's, a quarter of the controller's time goes into allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tine::cli::main()
}
