//! Accounts, guards and futures, with no executor.

mod common;

use common::work;
use grunning::{Account, Bill, Metrics};
use std::cell::RefCell;
use std::ffi::CStr;
use std::future::Future;
use std::io::{ErrorKind, Read, Write};
use std::os::raw::{c_char, c_void};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake};
use std::time::Duration;
use std::{mem, net, panic, ptr, thread};

extern "C" {
    fn grunning_account_create(out: *mut *mut c_void, parent: *mut c_void, name: *const u8) -> i32;
    fn grunning_account_release(account: *mut c_void);
    fn grunning_account_enter(account: *mut c_void) -> *mut c_void;
    fn grunning_account_current() -> *mut c_void;
    fn grunning_account_path(account: *mut c_void) -> *const c_char;
}

/// The account that the library itself is charging.
fn charged() -> String {
    // SAFETY: the current account is alive.
    let path = unsafe { CStr::from_ptr(grunning_account_path(grunning_account_current())) };

    path.to_str().unwrap().to_owned()
}

fn account(name: &str) -> Account {
    Account::new(name).unwrap()
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn poll<F: Future>(future: &mut Pin<Box<F>>) -> Poll<F::Output> {
    struct Nobody;

    impl Wake for Nobody {
        fn wake(self: Arc<Self>) {}
    }
    let waker = Arc::new(Nobody).into();

    future.as_mut().poll(&mut Context::from_waker(&waker))
}

/// Is pending once.
#[derive(Default)]
struct Pause(bool);

impl Future for Pause {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<()> {
        match mem::replace(&mut self.0, true) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        }
    }
}

/// Notes the account in which it is dropped.
struct Witness<'a>(&'a RefCell<Vec<String>>);

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        self.0.borrow_mut().push(charged());
    }
}

#[test]
fn clocks_count_work_and_not_sleep() {
    for clock in [grunning::cpu_time, grunning::time] {
        let start = clock();
        let worked = work(20);

        thread::sleep(millis(100));
        assert!((worked / 2..worked + millis(50)).contains(&(clock() - start)));
    }
}

#[test]
fn time_goes_to_the_account_and_its_ancestors_only() {
    let (tenant, other) = (account("tenant"), account("other"));
    let query = tenant.child("query").unwrap();
    let worked = query.in_scope(|| work(20));

    work(100);
    assert_eq!(query.path(), "tenant/query");
    assert!((worked / 2..worked + millis(50)).contains(&query.cpu_time()));
    drop(query);
    assert!(tenant.cpu_time() > worked / 2);
    assert_eq!(other.cpu_time(), Duration::ZERO);
}

#[test]
fn bad_names_and_depths_are_refused_with_the_cause() {
    let deepest = (0..64).fold(Account::default(), |parent, _| parent.child("a").unwrap());

    for (result, cause) in [
        (Account::new(""), "empty"),
        (Account::new("a\0b"), "NUL"),
        (Account::new(&"é".repeat(128)), "255 bytes"),
        (deepest.child("a"), "64 deep"),
    ] {
        let error = result.unwrap_err();

        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(account("żółć").path(), "żółć");
}

#[test]
fn guards_may_end_in_any_order_and_outlive_every_handle() {
    for order in [
        [0, 1, 2],
        [0, 2, 1],
        [1, 0, 2],
        [1, 2, 0],
        [2, 0, 1],
        [2, 1, 0],
    ] {
        let names = ["a", "b", "c"];
        let mut guards = names.map(|name| Some(account(name).enter()));

        for index in order {
            guards[index] = None;

            let innermost = guards.iter().rposition(Option::is_some);

            assert_eq!(charged(), innermost.map_or("", |index| names[index]));
            assert_eq!(Account::current().path(), charged());
        }
    }
}

#[test]
fn a_forgotten_guard_keeps_its_account_until_the_thread_exits() {
    let tenant = account("tenant");
    let query = tenant.child("query").unwrap();
    let thread = thread::spawn(move || {
        mem::forget(query.enter());
        drop(query);
        (0..1000).for_each(|_| drop(account("reuses the memory")));
        assert_eq!(charged(), "tenant/query");
        work(10)
    });
    let worked = thread.join().unwrap();

    assert!(tenant.cpu_time() > worked / 2);
}

#[test]
fn a_guard_may_cross_the_bounds_of_a_scope() {
    let outer = account("outer").enter();
    let escaped = account("scope").in_scope(|| {
        drop(outer);
        assert_eq!(charged(), "scope");
        account("inner").enter()
    });

    assert_eq!(charged(), "");

    let _later = account("later").enter();

    drop(escaped);
    assert_eq!(charged(), "later");
}

#[test]
fn accounts_may_be_used_while_the_thread_exits() {
    #[derive(Default)]
    struct Late(Option<grunning::Entered>);

    impl Drop for Late {
        fn drop(&mut self) {
            self.0 = Some(account("late").enter());
            assert_eq!(account("later").in_scope(|| 7), 7);
        }
    }
    thread_local!(static LATE: RefCell<Late> = RefCell::default());

    for registered_first in [true, false] {
        let thread = thread::spawn(move || {
            if registered_first {
                LATE.with(|_| ());
            }
            let guard = account("early").enter();

            LATE.with(|late| late.borrow_mut().0 = Some(guard));
        });

        thread.join().unwrap();
    }
}

#[test]
fn an_account_that_c_entered_is_returned_to() {
    let mut host = ptr::null_mut();

    // SAFETY: the account is left before it is released.
    unsafe {
        assert_eq!(
            grunning_account_create(&mut host, host, b"host\0".as_ptr()),
            0
        );
        grunning_account_enter(host);
        drop(account("guest").enter());
        assert_eq!(charged(), "host");
        grunning_account_enter(ptr::null_mut());
        grunning_account_release(host);
    }
}

#[test]
fn a_future_is_inside_its_account_only_while_it_is_polled() {
    let inner = account("inner");
    let task = async {
        assert_eq!(charged(), "outer");
        async {
            Pause::default().await;
            assert_eq!(charged(), "inner");
        }
        .bill_to(&inner)
        .await;
        charged()
    };
    let mut task = Box::pin(task.bill_to(&account("outer")));

    assert!(poll(&mut task).is_pending());
    assert_eq!(charged(), "");
    assert_eq!(poll(&mut task), Poll::Ready("outer".into()));
    assert_eq!(charged(), "");
}

#[test]
fn a_guard_held_across_an_await_ends_with_the_poll() {
    let task = async {
        let _entered = account("held").enter();

        Pause::default().await;
        charged()
    };
    let mut task = Box::pin(task.bill_to(&account("task")));

    assert!(poll(&mut task).is_pending());
    assert_eq!(charged(), "");
    assert_eq!(poll(&mut task), Poll::Ready("task".into()));
}

#[test]
fn a_panic_leaves_the_account() {
    let task = async { panic::resume_unwind(Box::new(())) };
    let mut task = Box::pin(task.bill_to(&account("task")));

    assert!(panic::catch_unwind(panic::AssertUnwindSafe(|| poll(&mut task))).is_err());
    assert_eq!(charged(), "");
}

#[test]
fn the_drop_of_a_cancelled_future_is_billed() {
    let drops = RefCell::default();
    let task = async {
        let _witness = Witness(&drops);

        Pause::default().await;
    };
    let mut task = Box::pin(task.bill_to(&account("task")));

    assert!(poll(&mut task).is_pending());
    drop(task);
    assert_eq!(*drops.borrow(), ["task"]);
}

#[test]
fn a_future_is_dropped_in_the_poll_that_spends_an_ancestors_limit() {
    let (tenant, drops) = (account("tenant"), RefCell::default());
    let task = async {
        let _witness = Witness(&drops);

        Pause::default().await;
        work(100);
        Pause::default().await;
    };
    let mut task = Box::pin(task.bill_to(&tenant.child("query").unwrap()).until_limit());

    tenant.set_cpu_limit(Some(millis(50))).unwrap();
    assert!(poll(&mut task).is_pending());
    thread::sleep(millis(60));
    assert_eq!(tenant.check_limit(), Ok(()), "waiting spends nothing");
    assert!(matches!(poll(&mut task), Poll::Ready(Err(_))));
    assert_eq!(*drops.borrow(), ["tenant/query"]);
}

#[test]
fn a_spent_account_starts_nothing_until_its_limit_is_lifted() {
    let tenant = account("tenant");
    let run = || poll(&mut Box::pin(async { 7 }.bill_to(&tenant).until_limit()));

    tenant.set_cpu_limit(Some(Duration::ZERO)).unwrap();
    tenant.in_scope(|| work(1));
    assert!(matches!(run(), Poll::Ready(Err(_))));
    for limit in [None, Some(Duration::MAX)] {
        tenant.set_cpu_limit(limit).unwrap();
        assert_eq!(run(), Poll::Ready(Ok(7)));
    }
}

#[test]
fn metrics_name_the_accounts() {
    let (metrics, tenant) = (Metrics::new().unwrap(), account("scraped"));
    let port = metrics.serve(([127, 0, 0, 1], 0).into()).unwrap();
    let mut client = net::TcpStream::connect(("127.0.0.1", port)).unwrap();
    let mut reply = String::new();

    tenant.in_scope(|| work(1));
    client.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    client.read_to_string(&mut reply).unwrap();
    assert!(reply.contains("\"scraped\""), "{reply}");
    assert!(metrics.text().unwrap().contains("\"scraped\""));
    assert!(metrics.serve(([127, 0, 0, 1], 0).into()).is_err());
}
