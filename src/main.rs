//! The `azsync` program.

fn main() -> std::process::ExitCode {
    azsync::run()
}
