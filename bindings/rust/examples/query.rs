//! Bills a query, and the tasks that it spawns, to a tenant. Then cuts off one that runs away.

use grunning::{Account, Bill};
use std::time::Duration;

fn work(millis: u64) {
    let end = grunning::cpu_time() + Duration::from_millis(millis);
    while grunning::cpu_time() < end {}
}

async fn query() -> Result<(), tokio::task::JoinError> {
    let scan = grunning::tokio::spawn(async { work(10) });
    let sort = grunning::tokio::spawn_blocking(|| work(10));
    tokio::time::sleep(Duration::from_millis(100)).await; // not billed
    scan.await?;
    sort.await
}

async fn runaway() {
    loop {
        work(1);
        tokio::task::yield_now().await;
    }
}

fn main() -> std::io::Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let tenant = Account::new("tenant-a")?;

    runtime.block_on(query().bill_to(&tenant))?;
    println!("{} used {:.0?} of CPU", tenant.path(), tenant.cpu_time());

    let report = tenant.child("report")?;
    report.set_cpu_limit(Some(Duration::from_millis(30)))?;
    if let Err(error) = runtime.block_on(runaway().bill_to(&report).until_limit()) {
        println!("{}: {error}", report.path());
    }
    Ok(())
}
