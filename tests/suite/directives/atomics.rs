//! `compare_exchange`, in loops whose results do not depend on the order of the iterations.

use super::*;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicI16, AtomicU64};

#[twins(once())]
fn each_flag_is_claimed_once(n: usize) -> impl Debug {
    let (keys, taken, mut winners) = (noise(n), [(); 37].map(|()| AtomicBool::new(false)), 0);
    #[offload(reduce(+: winners))]
    for i in 0..n {
        let outcome = taken[keys[i] as usize % 37].compare_exchange(false, true, AcqRel, Acquire);
        assert!(outcome.is_ok() != outcome.is_err());
        if let Ok(false) = outcome {
            winners += 1;
        }
    }
    (winners, taken)
}

#[twins(once())]
fn retries_lose_no_update(n: usize) -> impl Debug {
    let (keys, total, products) = (noise(n), AtomicU64::new(0), [1, -1, 3].map(AtomicI16::new));
    #[offload]
    for i in 0..n {
        let mut old = total.load(Relaxed);
        loop {
            let new = (f64::from_bits(old) + f64::from(keys[i])).to_bits();
            match total.compare_exchange_weak(old, new, Relaxed, Relaxed) {
                Ok(_) => break,
                Err(found) => old = found,
            }
        }
        let (factor, mut old) = (keys[i] as i16 | 1, 0i16);
        while let Err(found) = products[i % 3].compare_exchange(old, old.wrapping_mul(factor), Relaxed, Relaxed) {
            old = found;
        }
    }
    (total, products)
}
