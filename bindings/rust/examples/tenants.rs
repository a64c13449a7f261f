//! `tenants ROUNDS`: two tenants work 3:1 through nested tasks on four workers. Prints the ratio of
//! their bills, and that of their work by the kernel's clock. Watch it with `grunning top`.

#[path = "../tests/common/mod.rs"]
mod common;

use common::work;
use grunning::tokio::{spawn, spawn_blocking};
use grunning::{Account, Bill};
use std::error::Error;
use std::time::Duration;

async fn operator() -> Duration {
    let before = work(3);

    tokio::time::sleep(Duration::from_millis(1)).await;
    before + work(3) + spawn_blocking(|| work(3)).await.unwrap()
}

async fn query() -> Duration {
    let child = spawn(operator());

    work(3) + child.await.unwrap()
}

async fn tenant(queries: usize, rounds: u64) -> Duration {
    let mut worked = Duration::ZERO;

    for _ in 0..rounds {
        let mut running = Vec::new();

        for _ in 0..queries {
            let account = Account::current().child("query").unwrap();

            running.push(spawn(query().bill_to(&account)));
        }
        for query in running {
            worked += query.await.unwrap();
        }
    }
    worked
}

fn main() -> Result<(), Box<dyn Error>> {
    let rounds = std::env::args()
        .nth(1)
        .ok_or("usage: tenants ROUNDS")?
        .parse()?;
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(4)
        .enable_time()
        .build()?;
    let (heavy, light) = (Account::new("heavy")?, Account::new("light")?);
    let first = runtime.spawn(tenant(3, rounds).bill_to(&heavy));
    let second = runtime.spawn(tenant(1, rounds).bill_to(&light));
    let worked = runtime.block_on(first)?.as_secs_f64() / runtime.block_on(second)?.as_secs_f64();
    let billed = heavy.cpu_time().as_secs_f64() / light.cpu_time().as_secs_f64();

    println!("{billed:.4} {worked:.4}");
    Ok(())
}
