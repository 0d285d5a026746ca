//! Moving pageable memory to and from the device. A slice moves for a copying loop, whose time is included.

use crate::{
    harness::{Row, clock, clock_answer, measure, repeat},
    inputs::{below, uniform},
};
use offload::{Array, Device, offload};

const BYTES: [usize; 5] = [1 << 12, 1 << 16, 1 << 20, 1 << 24, 1 << 30];
const LIMIT: usize = 1 << 31;

#[offload]
fn upload(host: &[u32], resident: &mut Array<u32>) {
    #[offload]
    for i in 0..host.len() {
        resident[i] = host[i];
    }
}

#[offload]
fn download(resident: &Array<u32>, host: &mut [u32]) {
    #[offload]
    for i in 0..host.len() {
        host[i] = resident[i];
    }
}

#[offload]
fn copy_on_device(from: &Array<u32>, to: &mut Array<u32>) {
    #[offload]
    for i in 0..from.len() {
        to[i] = from[i];
    }
}

#[offload]
fn regenerate(resident: &mut Array<u32>) {
    #[offload]
    for i in 0..resident.len() {
        resident[i] = below(LIMIT, i);
    }
}

fn check(values: &[u32]) {
    assert!(values.iter().enumerate().all(|(i, &value)| value == below(LIMIT, i)), "the data did not arrive");
}

pub fn up(row: &Row) {
    row.sizes(BYTES, |cell, bytes| {
        let host: Vec<u32> = (0..bytes / size_of::<u32>()).map(|i| below(LIMIT, i)).collect();
        cell.contend("offload-slices", bytes, || {
            let mut resident = Array::zeros([host.len()]);
            let (timing, ()) = measure(|| upload(&host, &mut resident));
            check(resident.as_slice());
            timing
        });
        if matches!(Device::current(), Device::Cuda(_)) {
            cell.contend("offload", bytes, || {
                let (mut array, mut copy) = (Array::from(host), Array::zeros([bytes / size_of::<u32>()]));
                let (timing, ()) = repeat(|| {
                    // Makes the copy on the device stale.
                    array.as_mut_slice();
                    clock(|| array.prefetch().expect("the array fits on the GPU"))
                });
                copy_on_device(&array, &mut copy);
                check(copy.as_slice());
                timing
            });
        }
    });
}

pub fn down(row: &Row) {
    row.sizes(BYTES, |cell, bytes| {
        let mut resident = uniform(bytes / size_of::<u32>(), LIMIT);
        cell.contend("offload-slices", bytes, || {
            let mut host = vec![0; resident.len()];
            let (timing, ()) = measure(|| download(&resident, &mut host));
            check(&host);
            timing
        });
        cell.contend("offload", bytes, || {
            let (timing, _) = repeat(|| {
                regenerate(&mut resident);
                clock_answer(|| resident.as_slice().len())
            });
            check(resident.as_slice());
            timing
        });
    });
}
