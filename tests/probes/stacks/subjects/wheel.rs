//! A generic method of a trait, into which a function is inlined.
//! With an argument, it keeps the standard library busy for the benchmark.
use std::collections::BTreeMap;

/// Debian's compiler is older than `std::hint::black_box`.
#[inline(always)]
fn black_box<T>(value: T) -> T {
    // SAFETY: the text is empty.
    unsafe { std::arch::asm!("/* {0} */", in(reg) &value, options(nostack)) };
    value
}

trait Work {
    fn spin(&self) -> u64;
}

struct Wheel<T>(T);

#[inline(always)]
fn turn() -> u64 {
    (0..100_000).fold(0, |sum, i| black_box(sum ^ i))
}

impl<T> Work for Wheel<T> {
    #[inline(never)]
    fn spin(&self) -> u64 {
        turn()
    }
}

fn main() {
    while std::env::args().count() > 1 {
        let map: BTreeMap<_, _> = (0..5000).map(|i| (format!("{i:x}"), vec![i; 9])).collect();
        black_box(map);
    }
    for _ in 0..3000 {
        black_box(black_box(&Wheel(1u8)).spin());
    }
}
