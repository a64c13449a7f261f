//! Futures that run inside an account.

use std::future::Future;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::{scope, Account, LimitExceeded};

/// Bills any future to an account. Where billed futures nest, the innermost account is charged.
pub trait Bill: Future + Sized {
    /// Charges each poll of this future, and its drop, to `account`.
    fn bill_to(self, account: &Account) -> Billed<Self> {
        Billed {
            future: Some(self),
            account: account.clone(),
        }
    }

    /// Bills it to the account that is current now, wherever it is polled later.
    fn in_current_account(self) -> Billed<Self> {
        Billed {
            future: Some(self),
            account: Account::current(),
        }
    }
}

impl<F: Future> Bill for F {}

/// A future that is charged to an account; see [`Bill`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are polled"]
pub struct Billed<F> {
    /// Pinned. It is dropped as soon as it ends, while the account is entered anyway.
    future: Option<F>,
    account: Account,
}

impl<F> Billed<F> {
    /// Cuts the future off once its account, or an ancestor, has spent its
    /// [limit](Account::set_cpu_limit). The future is dropped then.
    ///
    /// The limit is checked before and after each poll, so the overrun is one poll at most for each
    /// thread. A future that has finished gives its result, even if that last poll went over.
    pub fn until_limit(self) -> Limited<F> {
        Limited(self)
    }

    fn project(self: Pin<&mut Self>) -> (Pin<&mut Option<F>>, &mut Account) {
        // SAFETY: `future` is never moved out, even by `drop`, and we are `Unpin` only if it is.
        unsafe {
            let this = self.get_unchecked_mut();

            (Pin::new_unchecked(&mut this.future), &mut this.account)
        }
    }

    fn cancel(self: Pin<&mut Self>) {
        let (mut future, account) = self.project();

        if future.is_some() {
            scope::lend(account, || future.set(None));
        }
    }
}

impl<F: Future> Future for Billed<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let (mut future, account) = self.project();

        scope::lend(account, || {
            let running = future.as_mut().as_pin_mut();
            let poll = running.expect("polled after it ended").poll(context);

            if poll.is_ready() {
                future.set(None);
            }
            poll
        })
    }
}

impl<F> Drop for Billed<F> {
    fn drop(&mut self) {
        // SAFETY: a value that is being dropped does not move again.
        unsafe { Pin::new_unchecked(self) }.cancel();
    }
}

/// A billed future that ends at its account's CPU limit; see [`Billed::until_limit`].
#[derive(Debug)]
#[must_use = "futures do nothing unless they are polled"]
pub struct Limited<F>(Billed<F>);

impl<F: Future> Future for Limited<F> {
    type Output = Result<F::Output, LimitExceeded>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        // SAFETY: the field is never moved out, and we are `Unpin` only if it is.
        let mut billed = unsafe { self.map_unchecked_mut(|this| &mut this.0) };
        let mut allowed = billed.account.check_limit();

        if allowed.is_ok() {
            if let Poll::Ready(output) = billed.as_mut().poll(context) {
                return Poll::Ready(Ok(output));
            }
            // It may now wait for long, and hold its memory and locks meanwhile.
            allowed = billed.account.check_limit();
        }
        match allowed {
            Ok(()) => Poll::Pending,
            Err(exceeded) => {
                billed.cancel();
                Poll::Ready(Err(exceeded))
            }
        }
    }
}
