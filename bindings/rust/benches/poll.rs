//! `poll plain|billed COUNT`: two tasks on one tokio worker yield to each other, COUNT polls in
//! all. Billed, each has an account of its own. Prints a poll's time in nanoseconds.

use grunning::{Account, Bill};
use std::error::Error;
use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

struct Polls(u32);

impl Future for Polls {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.0 <= 1 {
            return Poll::Ready(());
        }
        self.0 -= 1;
        context.waker().wake_by_ref();
        Poll::Pending
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let billed = arguments.next().as_deref() != Some("plain");
    let count: u32 = arguments.next().map_or(Ok(2_000_000), |n| n.parse())?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let accounts = [Account::new("first")?, Account::new("second")?];
    let mut tasks = Vec::new();

    for account in &accounts {
        tasks.push(match billed {
            true => runtime.spawn(Polls(count / 2).bill_to(account)),
            false => runtime.spawn(Polls(count / 2)),
        });
    }
    let start = Instant::now();

    for task in tasks {
        runtime.block_on(task)?;
    }
    println!(
        "{:.2}",
        start.elapsed().as_nanos() as f64 / f64::from(count)
    );
    assert!(accounts
        .iter()
        .all(|one| one.cpu_time().is_zero() != billed));
    Ok(())
}
