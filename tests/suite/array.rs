//! `Array` on the host, and with cudarc.

use offload::{Array, Device, Offload, on, stats};

use crate::support::{emulator_counter, moves_at_most, on_gpu, passes_on_emulator};

/// Leaves the only current copy on the GPU, if there is one.
pub fn send<T: Offload, const RANK: usize>(array: &mut Array<T, RANK>) {
    if on_gpu() {
        array.with_cuda_mut(|_, _| ()).unwrap();
    }
}

#[test]
fn is_row_major_at_every_rank() {
    let mut array = Array::from_fn([2, 1, 3, 1, 2, 2], |[a, _, b, _, c, d]| a * 12 + b * 4 + c * 2 + d);
    send(&mut array);
    assert_eq!(array[[1, 0, 2, 0, 0, 1]], 21);
    assert!(array.into_iter().eq(0..24));
}

#[test]
#[should_panic(expected = "the len is 4 but the index is 4")]
fn checks_each_axis() {
    Array::<u32, 2>::zeros([3, 4])[[0, 4]] = 1;
}

#[test]
#[should_panic(expected = "range end index 5 out of range for slice of length 4")]
fn checks_ranges() {
    Array::<u32>::zeros([4])[2..=4].fill(1);
}

#[test]
#[should_panic(expected = "cannot reshape [3, 4] (12 elements) to [5] (5 elements)")]
fn reshape_keeps_the_count() {
    Array::<u32, 2>::zeros([3, 4]).reshape([5]);
}

#[test]
fn an_overflowing_shape_is_refused() {
    for shape in [[usize::MAX, 2, 1], [1 << 61, 1, 1], [usize::MAX, usize::MAX, 0]] {
        assert!(Array::<f64, 3>::try_zeros(shape).is_err_and(|error| error.to_string().contains("overflows")));
    }
    assert!(Array::<u8>::try_zeros([1 << 60]).is_err_and(|error| error.is_out_of_memory()));
}

#[test]
fn has_the_standard_traits() {
    let mut array: Array<i32> = (1..=3).collect();
    array.extend([4]);
    for x in &mut array {
        *x *= 2;
    }
    assert_eq!(array, Array::from([2, 4, 6, 8]));
    let square = array.reshape([2, 2]);
    assert_eq!(format!("{square:?}"), "[[2, 4], [6, 8]]");
    assert_ne!(square, square.clone().reshape([1, 4]));
    assert_eq!(Vec::from(square), [2, 4, 6, 8]);
    assert_eq!(Array::<f32, 3>::default().shape(), [0; 3]);
}

#[test]
fn empty_arrays_and_elements_work() {
    let mut empty = Array::<f32, 2>::zeros([3, 0]);
    send(&mut empty);
    assert!(empty.is_empty() && empty.row(2).is_empty() && empty.clone().into_vec().is_empty());
    let mut units = Array::filled([2], ());
    units.push(());
    assert_eq!(units.clone().into_vec(), [(); 3]);
}

#[test]
fn construction_clone_and_reshape_cross_no_bus() {
    let copy = moves_at_most(0, 0, || {
        let mut array = Array::filled([300, 100], 1.5f64);
        send(&mut array);
        let copy = array.clone().reshape([30_000]);
        array.fill(2.0);
        send(&mut array);
        copy
    });
    assert!(copy.iter().all(|&x| x == 1.5));
}

#[test]
fn one_element_or_row_moves_a_bounded_piece() {
    let mut array = Array::filled([4096, 1024], 3u32);
    send(&mut array);
    assert_eq!(moves_at_most(0, 1 << 20, || array[[2000, 5]]), 3);
    assert_eq!(moves_at_most(0, 4096, || array.row(7).to_vec()), [3; 1024]);
    moves_at_most(0, 1 << 20, || array[[4000, 0]] = 4);
    moves_at_most(1 << 20, 0, || send(&mut array));
    moves_at_most(4096, 0, || {
        array.set_row(9, &[5; 1024]);
        send(&mut array);
    });
    assert_eq!(array.iter().sum::<u32>(), 3 * 4096 * 1024 + 1 + 2 * 1024);
}

#[test]
fn threads_index_it_together() {
    let mut array: Array<usize> = (0..200_000).collect();
    send(&mut array);
    let array = &array;
    std::thread::scope(|scope| {
        for step in [1, 7, 4099, 50_021] {
            scope.spawn(move || (0..array.len()).map(|i| i * step % array.len()).for_each(|i| assert_eq!(array[i], i)));
        }
    });
}

#[test]
fn a_scan_by_index_makes_few_transfers() {
    passes_on_emulator(&[], || {
        let mut array = Array::filled([1 << 20], 1u64);
        send(&mut array);
        assert_eq!((0..array.len()).map(|i| array[i]).sum::<u64>(), 1 << 20);
        assert_eq!(stats().bytes_to_host, 8 << 20);
        assert!(emulator_counter("downloads").unwrap() < 80);
    });
}

#[test]
fn lends_its_memory_to_cudarc() {
    let mut array = Array::from([1u32, 2, 3, 4]);
    let lent = array.with_cuda_mut(|mut view, stream| stream.memset_zeros(&mut view.slice_mut(1..3)).unwrap());
    if on_gpu() {
        lent.unwrap();
        assert_eq!(array.with_cuda(|view, stream| stream.clone_dtoh(&view).unwrap()).unwrap(), [1, 0, 0, 4]);
        assert_eq!(array.as_slice(), [1, 0, 0, 4]);
    } else {
        assert!(lent.unwrap_err().to_string().contains("only on a GPU"));
    }
}

#[test]
fn follows_between_cards() {
    passes_on_emulator(&[], || {
        let mut array = Array::filled([4], 9u8);
        for (at, card) in [0, 1, 0].into_iter().enumerate() {
            on(Device::Cuda(card), || {
                array.with_cuda_mut(|mut view, stream| {
                    assert_eq!(stream.context().ordinal(), card);
                    stream.memset_zeros(&mut view.slice_mut(at..=at)).unwrap();
                })
            })
            .unwrap();
        }
        assert_eq!(array.as_slice(), [0, 0, 0, 9]);
    });
}

#[test]
fn a_steady_step_makes_no_driver_allocation() {
    passes_on_emulator(&[], || {
        let step = || {
            let mut array = Array::from(vec![1.0f32; 10_000]);
            send(&mut array);
            assert_eq!(array.clone()[5], 1.0);
            ["allocations", "host_allocations"].map(emulator_counter)
        };
        let first = step();
        assert_eq!([step(), step()], [first; 2]);
    });
}

#[test]
fn uploads_of_mixed_sizes_keep_their_own_bytes_until_they_are_sent() {
    let values = |k: usize| (0..1 + k * k * 37 % 300_000).map(move |i| (i * 31 + k) as u32);
    let before = stats();
    let mut arrays: Vec<Array<u32>> = (0..60).map(|k| values(k).collect()).collect();
    arrays.iter().for_each(|array| array.prefetch().unwrap());
    let bytes = arrays.iter().map(|array| 4 * array.len() as u64).sum::<u64>();
    assert_eq!((stats() - before).bytes_to_device, if on_gpu() { bytes } else { 0 });
    for (k, array) in arrays.iter_mut().enumerate() {
        moves_at_most(0, 0, || send(array));
        assert!(array.iter().copied().eq(values(k)), "array {k}");
    }
}
