//! tokio's ways to start a task, with the task billed to its spawner's account.
//!
//! For a `JoinSet`, a `Handle` or another executor, spawn
//! [`future.in_current_account()`](Bill::in_current_account).

use std::future::Future;

use ::tokio::task::{self, JoinHandle};

use crate::{scope, Account, Bill};

/// [`tokio::spawn`](task::spawn), in the current account.
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    task::spawn(future.in_current_account())
}

/// [`tokio::task::spawn_local`], in the current account.
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    task::spawn_local(future.in_current_account())
}

/// [`tokio::task::spawn_blocking`], in the current account.
#[track_caller]
pub fn spawn_blocking<F, T>(function: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let mut account = Account::current();

    task::spawn_blocking(move || scope::lend(&mut account, function))
}
