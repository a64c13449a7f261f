//! True CPU time of tasks, queries and tenants, for about one read of the CPU's counter.
//!
//! An [`Account`] adds up the CPU time of whatever runs inside it, on any thread. Synchronous code
//! [enters](Account::enter) one, and a future is [billed](Bill) to one for each of its polls, under
//! any executor. Time spent waiting, or that the OS gave to someone else, is not counted.
//!
//! ```
//! use grunning::{Account, Bill};
//!
//! let tenant = Account::new("tenant-a")?;
//! let query = tenant.child("q17")?;
//!
//! let sum: u64 = query.in_scope(|| (0..1000).sum());
//! let task = async { /* ... */ }.bill_to(&query);
//!
//! assert_eq!(query.path(), "tenant-a/q17");
//! assert!(query.cpu_time() <= tenant.cpu_time());
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! The feature `tokio` adds a module of that name, whose tasks inherit their spawner's account.

#![warn(missing_docs, missing_debug_implementations, unsafe_op_in_unsafe_fn)]

mod account;
mod future;
mod metrics;
mod scope;
mod sys;
#[cfg(feature = "tokio")]
pub mod tokio;

use std::time::Duration;

pub use account::{Account, LimitExceeded};
pub use future::{Bill, Billed, Limited};
pub use metrics::Metrics;
pub use scope::Entered;

/// CPU time that the calling thread has used. It never goes back.
///
/// A task may move to another thread at each `await`; measure one with an [`Account`].
#[inline]
pub fn cpu_time() -> Duration {
    // SAFETY: any thread may call it at any time.
    sys::duration(unsafe { sys::grunning_cpu_time() })
}

/// Wall time that the calling green thread has spent running. On a plain thread, its CPU time.
#[inline]
pub fn time() -> Duration {
    // SAFETY: any thread may call it at any time.
    sys::duration(unsafe { sys::grunning_time() })
}
