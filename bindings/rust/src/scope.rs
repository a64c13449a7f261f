//! The accounts that a thread is inside.
//!
//! The library only borrows an entered account. A guard cannot be what keeps it alive, since safe
//! code may forget a guard or drop two in either order. So each thread has a stack that owns every
//! account that the thread is in or will return to, and a guard only names its frame.

// Clippy 1.63 takes `const { }` in `thread_local!` for a constant.
#![allow(clippy::declare_interior_mutable_const)]

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;

use crate::{sys, Account};

struct Frame {
    id: u64,
    account: Account,
    /// The account of the frame below, the root, or one that a caller in another language entered.
    previous: *mut sys::Account,
}

struct Stack {
    frames: Vec<Frame>,
    last_id: u64,
}

thread_local! {
    static STACK: RefCell<Stack> = const { RefCell::new(Stack { frames: Vec::new(), last_id: 0 }) };
}

/// Gives `None` while the thread is exiting and its stack is gone. Nothing is entered then.
#[inline]
fn with_stack<T>(function: impl FnOnce(&mut Stack) -> T) -> Option<T> {
    STACK
        .try_with(|stack| function(&mut stack.borrow_mut()))
        .ok()
}

impl Stack {
    #[inline]
    fn push(&mut self, account: Account) -> u64 {
        // Growing can fail, so it must not come between entering and owning.
        self.frames.reserve(1);
        self.last_id += 1;
        self.frames.push(Frame {
            id: self.last_id,
            // SAFETY: this frame keeps the account alive until the thread has left it.
            previous: unsafe { sys::grunning_account_enter(account.raw()) },
            account,
        });
        self.last_id
    }

    #[inline]
    fn pop(&mut self) -> Option<Frame> {
        let frame = self.frames.pop()?;

        // SAFETY: a lower frame or a caller keeps it alive; `remove` sees to the former.
        unsafe { sys::grunning_account_enter(frame.previous) };
        Some(frame)
    }

    /// Ends one frame, and leaves those above it in force.
    fn remove(&mut self, id: u64) {
        match self.frames.iter().rposition(|frame| frame.id == id) {
            Some(index) if index + 1 == self.frames.len() => drop(self.pop()),
            Some(index) => self.frames[index].previous = self.frames.remove(index).previous,
            None => {}
        }
    }

    /// Ends a frame and all those above it, and returns its account.
    #[inline]
    fn unwind(&mut self, id: u64) -> Option<Account> {
        while self.frames.last()?.id > id {
            self.pop();
        }
        self.pop().map(|frame| frame.account)
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}

pub(crate) fn current() -> Account {
    with_stack(|stack| Some(stack.frames.last()?.account.clone()))
        .flatten()
        .unwrap_or_default()
}

/// Calls `function` inside `account`. Guards that it leaves behind end with it.
///
/// The handle moves to the stack and back. A clone would make every poll on every worker write to
/// the cache line of the tenant's reference count.
#[inline]
pub(crate) fn lend<T>(account: &mut Account, function: impl FnOnce() -> T) -> T {
    struct Loan<'a> {
        id: u64,
        owner: &'a mut Account,
    }

    impl Drop for Loan<'_> {
        #[inline]
        fn drop(&mut self) {
            if let Some(account) = with_stack(|stack| stack.unwind(self.id)).flatten() {
                *self.owner = account;
            }
        }
    }

    let id = with_stack(|stack| stack.push(mem::take(account)));
    let _loan = id.map(|id| Loan { id, owner: account });

    function()
}

/// The thread is charged to an account until this is dropped. Guards may end in any order.
///
/// It belongs to its thread, so a task that holds one across an `await` cannot be spawned:
///
/// ```compile_fail
/// fn spawn(task: impl std::future::Future + Send) {}
///
/// let account = grunning::Account::default();
/// spawn(async move {
///     let _entered = account.enter();
///     async {}.await;
/// });
/// ```
///
/// End it first, or use [`bill_to`](crate::Bill::bill_to):
///
/// ```
/// fn spawn(task: impl std::future::Future + Send) {}
///
/// let account = grunning::Account::default();
/// spawn(async move {
///     {
///         let _entered = account.enter();
///     }
///     async {}.await;
/// });
/// ```
///
/// The compiler cannot object in a future that need not be `Send`. If that future is billed, the
/// guard ends with the poll, so that other tasks are not charged to its account.
#[derive(Debug)]
#[must_use = "the account is left as soon as the guard is dropped"]
pub struct Entered {
    id: Option<u64>,
    not_send: PhantomData<*mut ()>,
}

impl Entered {
    pub(crate) fn new(account: Account) -> Self {
        Self {
            id: with_stack(|stack| stack.push(account)),
            not_send: PhantomData,
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            with_stack(|stack| stack.remove(id));
        }
    }
}
