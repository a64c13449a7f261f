//! The real tokio.

mod common;

use common::work;
use grunning::tokio::{spawn, spawn_blocking, spawn_local};
use grunning::{Account, Bill};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio::task::{yield_now, LocalSet};

fn runtime() -> Runtime {
    Builder::new_multi_thread()
        .worker_threads(4)
        .build()
        .unwrap()
}

#[test]
fn tasks_of_every_kind_inherit_the_account() {
    let tenant = Account::new("tenant").unwrap();
    let now = || async { Account::current() };
    let parent = async {
        [
            spawn(async move { spawn(now()).await }).await.unwrap(),
            spawn_local(now()).await,
            spawn_blocking(Account::current).await,
            spawn_blocking(move || spawn(now())).await.unwrap().await,
        ]
    };

    for seen in LocalSet::new().block_on(&runtime(), parent.bill_to(&tenant)) {
        assert_eq!(seen.unwrap(), tenant);
    }
}

#[test]
fn tasks_that_share_workers_never_see_each_others_account() {
    let runtime = runtime();
    let start = |index: usize| {
        let own = Account::new(&index.to_string()).unwrap();
        let expected = if index & 1 == 0 {
            own
        } else {
            Account::default()
        };
        let account = expected.clone();
        let task = async move {
            for _ in 0..200 {
                assert_eq!(Account::current(), expected);
                yield_now().await;
            }
        };

        match index & 1 {
            0 => runtime.spawn(task.bill_to(&account)),
            _ => runtime.spawn(task),
        }
    };

    for task in (0..64).map(start).collect::<Vec<_>>() {
        runtime.block_on(task).unwrap();
    }
}

#[test]
fn a_task_outlives_its_spawner_and_every_handle() {
    let (runtime, tenant) = (runtime(), Account::new("tenant").unwrap());
    let _inside = runtime.enter();
    let query = tenant.child("query").unwrap();
    let task = query.in_scope(|| spawn_blocking(|| work(20)));

    drop(query);

    let worked = runtime.block_on(task).unwrap();

    assert!(tenant.cpu_time() > worked / 2);
}

#[test]
fn tasks_on_several_workers_stop_at_their_shared_limit() {
    let (runtime, query) = (runtime(), Account::new("query").unwrap());
    let limit = Duration::from_millis(100);
    let runaway = || async {
        for _ in 0..1000 {
            work(1);
            yield_now().await;
        }
    };

    query.set_cpu_limit(Some(limit)).unwrap();
    for task in [(); 4].map(|()| runtime.spawn(runaway().bill_to(&query).until_limit())) {
        assert!(runtime.block_on(task).unwrap().is_err());
    }
    assert!((limit..2 * limit).contains(&query.cpu_time()));
}
