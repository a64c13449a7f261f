//! What the crate uses of `<grunning/grunning.h>` and `<grunning/metrics.h>`.

use std::io;
use std::os::raw::{c_char, c_int, c_void};
use std::time::Duration;

#[repr(C)]
pub struct Account([u8; 0]);

#[repr(C)]
pub struct Metrics([u8; 0]);

#[repr(C)]
pub struct Budget {
    pub size: usize,
    pub limit_ns: i64,
    pub rate_ns: i64,
    pub burst_ns: i64,
}

pub const BUDGET_MAX: i64 = i64::MAX / 4;
pub const E2BIG: c_int = 7;
pub const EINVAL: c_int = 22;
pub const ENAMETOOLONG: c_int = 36;

extern "C" {
    pub fn grunning_time() -> i64;
    pub fn grunning_cpu_time() -> i64;

    pub fn grunning_account_create(
        out: *mut *mut Account,
        parent: *mut Account,
        name: *const c_char,
    ) -> c_int;
    pub fn grunning_account_release(account: *mut Account);
    pub fn grunning_account_enter(account: *mut Account) -> *mut Account;
    pub fn grunning_account_path(account: *const Account) -> *const c_char;
    pub fn grunning_account_cpu_time(account: *const Account) -> i64;
    pub fn grunning_account_set_budget(account: *mut Account, budget: *const Budget) -> c_int;
    pub fn grunning_budget_check(account: *const Account) -> i64;

    pub fn grunning_metrics_create(out: *mut *mut Metrics, opts: *const c_void) -> c_int;
    pub fn grunning_metrics_destroy(metrics: *mut Metrics);
    pub fn grunning_metrics_text(metrics: *mut Metrics, out: *mut *mut c_char) -> c_int;
    pub fn grunning_metrics_serve(
        metrics: *mut Metrics,
        address: *const c_char,
        port: c_int,
    ) -> c_int;

    pub fn free(block: *mut c_void);
}

/// For a call that returns `-errno` on failure.
pub fn check(result: c_int) -> io::Result<c_int> {
    if result < 0 {
        return Err(io::Error::from_raw_os_error(-result));
    }
    Ok(result)
}

/// For the library's times, which are never negative.
#[inline]
pub fn duration(nanos: i64) -> Duration {
    Duration::from_nanos(nanos as u64)
}
