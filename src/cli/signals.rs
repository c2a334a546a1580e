//! Ctrl-C and SIGTERM: the first asks the command to wind down, the second ends the process.

use std::io;

use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

use super::Exit;

/// Cancels `interrupt` on the first signal. The handlers are in place when this returns.
pub fn watch(runtime: &Runtime, interrupt: CancellationToken) -> io::Result<()> {
    let _inside = runtime.enter();
    let (mut ctrl_c, mut terminate) = listeners()?;
    runtime.spawn(async move {
        loop {
            tokio::select! {
                _ = ctrl_c.recv() => {}
                _ = terminate.recv() => {}
            }
            if interrupt.is_cancelled() {
                std::process::exit(Exit::Interrupted as i32);
            }
            interrupt.cancel();
        }
    });
    Ok(())
}

#[cfg(unix)]
fn listeners() -> io::Result<(tokio::signal::unix::Signal, tokio::signal::unix::Signal)> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok((
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    ))
}

#[cfg(windows)]
fn listeners() -> io::Result<(
    tokio::signal::windows::CtrlC,
    tokio::signal::windows::CtrlBreak,
)> {
    use tokio::signal::windows::{ctrl_break, ctrl_c};
    Ok((ctrl_c()?, ctrl_break()?))
}
