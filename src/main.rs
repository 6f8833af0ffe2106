//! The `tine` command, which also answers to the names of Ansible's commands.

fn main() -> std::process::ExitCode {
    tine::cli::main()
}
