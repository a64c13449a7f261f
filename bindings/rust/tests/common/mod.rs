//! Work that is measured by the kernel's clock, and so is the same on any machine.

use std::os::raw::c_int;
use std::time::Duration;

const CLOCK_THREAD_CPUTIME_ID: c_int = 3;

extern "C" {
    fn clock_gettime(clock: c_int, time: *mut [i64; 2]) -> c_int;
}

fn kernel_cpu_time() -> Duration {
    let mut time = [0; 2];

    // SAFETY: this is a `struct timespec` on both architectures.
    assert_eq!(
        unsafe { clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) },
        0
    );
    Duration::new(time[0] as u64, time[1] as u32)
}

/// Returns the time that it took, which is a little more than asked for.
#[inline(never)]
pub fn work(millis: u64) -> Duration {
    let start = kernel_cpu_time();

    loop {
        let spent = kernel_cpu_time() - start;

        if spent >= Duration::from_millis(millis) {
            return spent;
        }
        (0..100).for_each(|_| std::hint::spin_loop());
    }
}
