//! Lloyd's algorithm on points stored row by row.

use offload::{Array, offload};

/// The coordinates are multiples of 1/16, so their sums are exact in any order.
pub fn blobs(n: usize, dim: usize) -> Vec<f64> {
    (0..n * dim).map(|i| (i * 7919 % 101) as f64 / 16.0 + (i / dim % 5) as f64 * 3.0).collect()
}

#[offload(routine)]
fn squared_distance(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| (x - y) * (x - y)).sum()
}

#[offload]
pub fn step(points: &Array<f64>, centres: &mut Array<f64>, labels: &mut Array<usize>, dim: usize) -> usize {
    let k = centres.len() / dim;
    let (mut sums, mut counts, mut moved) = (vec![0.0; k * dim], vec![0u32; k], 0);
    #[offload(reduce(+: sums, counts, moved))]
    for (i, label) in labels.iter_mut().enumerate() {
        let point = &points[i * dim..(i + 1) * dim];
        let (mut best, mut least) = (0, f64::INFINITY);
        for c in 0..k {
            let distance = squared_distance(point, &centres[c * dim..(c + 1) * dim]);
            if distance < least {
                (best, least) = (c, distance);
            }
        }
        if *label != best {
            *label = best;
            moved += 1;
        }
        counts[best] += 1;
        for (d, x) in point.iter().enumerate() {
            sums[best * dim + d] += x;
        }
    }
    #[offload]
    for (c, &count) in counts.iter().enumerate() {
        if count > 0 {
            for d in 0..dim {
                centres[c * dim + d] = sums[c * dim + d] / f64::from(count);
            }
        }
    }
    moved
}

fn plain_step(points: &[f64], centres: &mut [f64], labels: &mut [usize], dim: usize) -> usize {
    let k = centres.len() / dim;
    let (mut sums, mut counts, mut moved) = (vec![0.0; k * dim], vec![0u32; k], 0);
    for (i, label) in labels.iter_mut().enumerate() {
        let point = &points[i * dim..(i + 1) * dim];
        let (mut best, mut least) = (0, f64::INFINITY);
        for c in 0..k {
            let distance = squared_distance(point, &centres[c * dim..(c + 1) * dim]);
            if distance < least {
                (best, least) = (c, distance);
            }
        }
        if *label != best {
            *label = best;
            moved += 1;
        }
        counts[best] += 1;
        for (d, x) in point.iter().enumerate() {
            sums[best * dim + d] += x;
        }
    }
    for (c, &count) in counts.iter().enumerate() {
        if count > 0 {
            for d in 0..dim {
                centres[c * dim + d] = sums[c * dim + d] / f64::from(count);
            }
        }
    }
    moved
}

#[test]
fn clusters_form_as_in_the_serial_program() {
    let plain_points = blobs(300, 3);
    let (mut plain_centres, mut plain_labels) = (blobs(4, 3), vec![usize::MAX; 300]);
    let points = Array::from(plain_points.clone());
    let (mut centres, mut labels) = (Array::from(plain_centres.clone()), Array::from(plain_labels.clone()));
    for _ in 0..4 {
        let moved = plain_step(&plain_points, &mut plain_centres, &mut plain_labels, 3);
        assert_eq!(super::on_device(2, || step(&points, &mut centres, &mut labels, 3)), moved);
    }
    assert_ne!(plain_centres, blobs(4, 3));
    assert_eq!((centres.to_vec(), labels.to_vec()), (plain_centres, plain_labels));
}
