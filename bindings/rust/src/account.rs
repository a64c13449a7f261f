//! The handle that owns an account, and its limit.

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::time::Duration;
use std::{error, fmt, io, mem, ptr};

use crate::scope::{self, Entered};
use crate::sys;

struct Owner(*mut sys::Account);

// SAFETY: any thread may make any call on an account, also at the same time as another.
unsafe impl Send for Owner {}
// SAFETY: as above.
unsafe impl Sync for Owner {}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: this is the creator's reference. No thread is inside, or `scope` would hold us.
        unsafe { sys::grunning_account_release(self.0) }
    }
}

/// A node in a tree such as tenant, query, operator. Its time is also its ancestors'.
///
/// Clones share one account, which lives while any clone, guard, future or child needs it. The
/// default is the root.
#[derive(Clone, Default)]
pub struct Account(Option<Arc<Owner>>);

impl Account {
    /// Makes an account under the root. It fails as [`child`](Self::child) does.
    pub fn new(name: &str) -> io::Result<Self> {
        Self::default().child(name)
    }

    /// Makes an account under this one. The name need not be unique.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::InvalidInput`] for a name that is empty, is over 255 bytes or has a NUL,
    /// and for a tree that is over 64 deep.
    pub fn child(&self, name: &str) -> io::Result<Self> {
        let invalid = |why| io::Error::new(io::ErrorKind::InvalidInput, why);
        let name = CString::new(name).map_err(|_| invalid("the account's name has a NUL"))?;
        let mut raw = ptr::null_mut();
        // SAFETY: the parent is alive, and the name is copied.
        let result = unsafe { sys::grunning_account_create(&mut raw, self.raw(), name.as_ptr()) };

        match -result {
            sys::EINVAL => Err(invalid("the account's name is empty")),
            sys::ENAMETOOLONG => Err(invalid("the account's name is over 255 bytes")),
            sys::E2BIG => Err(invalid("accounts are nested over 64 deep")),
            _ => sys::check(result).map(|_| Self(Some(Arc::new(Owner(raw))))),
        }
    }

    /// The innermost account that this thread has entered through this crate, or else the root.
    pub fn current() -> Self {
        scope::current()
    }

    /// Charges this thread to the account until the guard is dropped.
    pub fn enter(&self) -> Entered {
        Entered::new(self.clone())
    }

    /// Calls `function` inside the account. No `await` can come between entering and leaving.
    pub fn in_scope<T>(&self, function: impl FnOnce() -> T) -> T {
        scope::lend(&mut self.clone(), function)
    }

    /// The names from the root down, joined by `/`. A `/` in a name is written `%2F`.
    pub fn path(&self) -> &str {
        // SAFETY: the string lives as long as the account, and never changes.
        let path = unsafe { CStr::from_ptr(sys::grunning_account_path(self.raw())) };

        path.to_str().expect("every name in the path was a str")
    }

    /// CPU time so far, with descendants and with work in progress. It never goes back.
    pub fn cpu_time(&self) -> Duration {
        // SAFETY: the account is alive.
        sys::duration(unsafe { sys::grunning_account_cpu_time(self.raw()) })
    }

    /// Lets the account and its descendants use `limit` from now on, in place of any earlier limit.
    ///
    /// [`Billed::until_limit`](crate::Billed::until_limit) enforces it, and other code can
    /// [ask](Self::check_limit).
    pub fn set_cpu_limit(&self, limit: Option<Duration>) -> io::Result<()> {
        // To the library, 0 is no limit.
        let nanos = |limit: Duration| limit.as_nanos().clamp(1, sys::BUDGET_MAX as u128) as i64;
        let budget = sys::Budget {
            size: mem::size_of::<sys::Budget>(),
            limit_ns: limit.map_or(0, nanos),
            rate_ns: 0,
            burst_ns: 0,
        };

        // SAFETY: the account is alive, and the budget is copied.
        sys::check(unsafe { sys::grunning_account_set_budget(self.raw(), &budget) }).map(drop)
    }

    /// Fails once this account or an ancestor has spent its limit. It costs one clock read.
    #[inline]
    pub fn check_limit(&self) -> Result<(), LimitExceeded> {
        // SAFETY: the account is alive.
        if unsafe { sys::grunning_budget_check(self.raw()) } < 0 {
            return Err(LimitExceeded(()));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut sys::Account {
        self.0.as_ref().map_or(ptr::null_mut(), |owner| owner.0)
    }
}

/// Two accounts with one path are still two.
impl PartialEq for Account {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Account {}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Account").field(&self.path()).finish()
    }
}

/// An account, or one of its ancestors, has spent its [limit](Account::set_cpu_limit).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitExceeded(());

impl fmt::Display for LimitExceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the account has spent its CPU limit")
    }
}

impl error::Error for LimitExceeded {}
