//! A failure of an asynchronous loop arrives before anything that follows from it is seen.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::memory::{Array, Data, Pending};

const FAILURE: &str = "the loop failed";

struct Failing(AtomicBool);

impl Pending for Failing {
    fn settle(&self) {
        assert!(!self.0.swap(false, Ordering::SeqCst), "{FAILURE}");
    }
}

fn failing() -> Arc<dyn Pending> {
    Arc::new(Failing(true.into()))
}

#[test]
fn every_way_to_an_array_panics_once() {
    on_gpu(|gpu| {
        let ways: [fn(&mut Array<u32>); 10] = [
            |array| assert_eq!(array[0], 1),
            |array| assert_eq!(array[99_999], 2),
            |array| array[0] = 1,
            |array| assert_eq!(array.to_vec().len(), 100_000),
            |array| array.as_mut_slice()[0] = 1,
            |array| array.set_row(0, &[1]),
            |array| assert_eq!(array.clone()[0], 1),
            |array| array.with_cuda(|_, _| ()).unwrap(),
            |array| Array::buffer(array).settle_unless(&failing()),
            |array| drop(std::mem::replace(array, Array::filled([100_000], 1))),
        ];
        for way in ways {
            let mut array = Array::from(vec![1; 100_000]);
            affine(gpu, &mut array, 50_000..100_000, 2, 0);
            // Opens the fast paths, which the mark has to close.
            array[0] = 1;
            let pending = failing();
            array.buffer().defer(&pending);
            array.buffer().settle_unless(&pending);
            assert_eq!(panic_message(|| way(&mut array)), FAILURE);
            way(&mut array);
        }
    });
}

#[test]
fn a_move_to_another_card_panics_first() {
    on_emulator(&[], |gpu| {
        let mut array = Array::filled([4], 1);
        affine(gpu, &mut array, 0..4, 2, 0);
        array.buffer().defer(&failing());
        let other = Gpu::get(1).unwrap();
        assert_eq!(panic_message(|| seen_on(other, &array, 0..4)), FAILURE);
        assert_eq!(seen_on(other, &array, 0..4), [2; 4]);
    });
}

#[test]
fn a_guard_writes_back_and_then_panics() {
    on_gpu(|gpu| {
        let mut x = vec![1; 4];
        let mut guard = Data::exclusive(&mut x);
        affine(gpu, &mut guard, 0..4, 2, 0);
        guard.buffer().defer(&failing());
        assert_eq!(panic_message(|| drop(guard)), FAILURE);
        assert_eq!(x, [2; 4]);
    });
}

#[test]
fn unwinding_does_not_panic_twice() {
    let message = panic_message(|| {
        let array = Array::filled([4], 1);
        array.buffer().defer(&failing());
        panic!("the first");
    });
    assert_eq!(message, "the first");
}
