//! Perfect nests: collapsing, tiling and what must stay in order.

use super::cases::Cases;
use super::inputs::for_each_element;
use super::*;

/// Off every tile's edge, then on them, then a few long rows and many short ones.
pub fn shapes() -> Cases<[usize; 2]> {
    let more = [[1, 1], [32, 64], [33, 31], [1, 5000], [5000, 1], [3, 70_001], [70_001, 3], [513, 257]];
    each([[67, 131]]).and_if_fast(more).or_empty([0, 9])
}

#[twins(shapes().and([[2, 3001], [3001, 2]]).scheduled(&["2 levels collapsed"]))]
fn every_cell_once_in_either_order([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut grid, mut cells) = (Array::from(noise((rows + 2) * (columns + 3))).reshape([rows + 2, columns + 3]), 0);
    #[offload(collapse(2), reduce(+: cells))]
    for c in 2..columns + 2 {
        for r in 1..=rows {
            grid[[r, c]] += (1000 * r + c) as u32;
            cells += 1;
        }
    }
    (grid, cells)
}

#[twins]
fn transposed<T: Element>([rows, columns]: [usize; 2]) -> impl Debug {
    let (from, mut to) = (elements::<T>(rows * columns), elements::<T>((rows + 1) * columns));
    #[offload]
    for r in 0..rows {
        for c in 0..columns {
            to[c * (rows + 1) + r] = from[r * columns + c];
        }
    }
    to
}

#[test]
fn transposes_of_every_element_size() {
    let cases = each([[67, 131]]).and_if_fast([[128, 64], [3, 5001], [5001, 2]]);
    for_each_element!(cases, transposed, plain_transposed);
}

#[twins(shapes().scheduled(&["shared-memory tiles of"]))]
fn arithmetic_between_a_transposed_read_and_the_write([rows, columns]: [usize; 2]) -> impl Debug {
    let (a, b) = (reals(rows * columns), elements::<u8>(rows * columns + 1));
    let (mut out, mut total) = (reals(rows * columns + 2), 0.0);
    #[offload(reduce(+: total))]
    for r in 0..rows {
        for c in 0..columns {
            let across = a[c * rows + r];
            if across > -40.0 {
                out[r * columns + c] += across * b[c * rows + r + 1] as f64 + a[r * columns + c];
                total += across;
            }
        }
    }
    (out, total)
}

#[twins(each([67]).and_if_fast([1, 64, 300]))]
fn a_guarded_transposed_read_stays_within_its_array(n: usize) -> impl Debug {
    let (a, mut out) = (noise(n * n), vec![0; (n + 40) * (n + 40)]);
    #[offload]
    for r in 0..n + 40 {
        for c in 0..n + 40 {
            out[r * (n + 40) + c] = if r < n && c < n { a[c * n + r] } else { 1 };
        }
    }
    out
}

#[twins(each([[3, 5, 2, 7, 4, 9]]).and_if_fast([[2; 6], [33, 1, 3, 1, 2, 35], [1, 17, 1, 19, 40, 1]]).scheduled(&["6 levels"]))]
fn six_levels_permuted([a, b, c, d, e, f]: [usize; 6]) -> impl Debug {
    let from = Array::from(reals(a * b * c * d * e * f)).reshape([a, b, c, d, e, f]);
    let mut to = Array::zeros([f, c, a, e, b, d]);
    #[offload]
    for i in 0..a {
        for j in 0..b {
            for k in 0..c {
                for l in 0..d {
                    for m in 0..e {
                        for n in 0..f {
                            to[[n, k, i, m, j, l]] = from[[i, j, k, l, m, n]];
                        }
                    }
                }
            }
        }
    }
    to
}

#[twins(each([[9, 14, 69]]).and_if_fast([[3, 3, 3], [40, 34, 130], [300, 4, 5]]).scheduled(&["3 levels", "no checks"]))]
fn a_stencil_leaves_its_halo([nz, ny, nx]: [usize; 3]) -> impl Debug {
    let (u, mut v) = (elements::<f32>(nz * ny * nx), vec![-1.0; nz * ny * nx]);
    #[offload]
    for k in 1..nz - 1 {
        for j in 1..ny - 1 {
            for i in 1..nx - 1 {
                let at = (k * ny + j) * nx + i;
                v[at] =
                    0.1 * u[at - 1] + u[at + 1] - u[at - nx] * u[at + nx] + u[at - nx * ny] / 3.0 + u[at + nx * ny + 1];
            }
        }
    }
    v
}

#[twins(shapes())]
fn periodic_neighbours_with_reversed_and_stepped_levels([rows, columns]: [usize; 2]) -> impl Debug {
    let (u, mut v) = (Array::from(noise(rows * columns)).reshape([rows, columns]), Array::filled([rows, columns], 1));
    #[offload]
    for r in (0..rows).rev() {
        let above = (r + rows - 1) % rows;
        for c in (0..columns).step_by(2) {
            v[[r, c]] = u[[above, c]] + 2 * u[[r, (c + 1) % columns]];
        }
    }
    v
}

#[twins(shapes().loops(2))]
fn inner_recurrences_keep_their_order([rows, columns]: [usize; 2]) -> impl Debug {
    let mut a = noise(rows * (columns + 1));
    #[offload]
    for r in 0..rows {
        for c in (0..columns).rev() {
            a[r * (columns + 1) + c] ^= a[r * (columns + 1) + c + 1].rotate_left(1);
        }
    }
    #[offload]
    for c in 0..columns.min(rows * columns) {
        for r in 0..rows {
            a[c] = a[c].wrapping_mul(3) ^ r as u32;
        }
    }
    a
}

#[twins(each([[19, 23, 29]]).and_if_fast([[64, 3, 70]]).scheduled(&["2 levels"]))]
fn a_matrix_product_sums_in_serial_order([m, n, depth]: [usize; 3]) -> impl Debug {
    let (a, b, mut c) = (reals(m * depth), reals(depth * n + 1), reals(m * n));
    #[offload]
    for i in 0..m {
        for j in 0..n {
            for k in 0..depth {
                c[i * n + j] += a[i * depth + k] / 7.0 * b[k * n + j];
            }
        }
    }
    c
}

#[twins(each([131]).and_if_fast([2, 33, 600]).loops(3))]
fn triangles_and_bands(n: usize) -> impl Debug {
    let (mut upper, mut band, mut packed, mut pairs) = (noise(n * n), noise(n * n), vec![0; n * n], 0u64);
    #[offload(reduce(+: pairs))]
    for i in 0..n {
        for j in i + 1..n {
            upper[i * n + j] += 1;
            pairs += (i * j) as u64;
        }
    }
    #[offload(independent)]
    for i in 0..n {
        for j in i.saturating_sub(2)..(i + 3).min(n) {
            band[i * n + j] = 0;
        }
    }
    #[offload(independent)]
    for i in 0..n {
        for j in 0..=i {
            packed[i * (i + 1) / 2 + j] = i - j;
        }
    }
    (upper, band, packed, pairs)
}

#[twins(shapes().loops(2))]
fn leaving_a_row_early([rows, columns]: [usize; 2]) -> impl Debug {
    let (x, mut a, mut b) = (noise(rows * columns), vec![0; rows * columns], vec![0; rows * columns]);
    #[offload]
    for r in 0..rows {
        for c in 0..columns {
            if x[r * columns + c] > 980 {
                break;
            }
            a[r * columns + c] = 1;
        }
    }
    #[offload]
    'rows: for r in 0..rows {
        for c in 0..columns {
            match x[r * columns + c] {
                0..20 => continue 'rows,
                20..200 => continue,
                _ => b[r * columns + c] = 1,
            }
        }
    }
    (a, b)
}

#[twins(each([[67, 131], [67, 0]]))]
fn statements_before_the_inner_loop_happen_once([rows, columns]: [usize; 2]) -> impl Debug {
    let (mut visits, mut out, mut heads) = (noise(rows), vec![0; rows * columns], 0);
    #[offload(reduce(+: heads))]
    for r in 0..rows {
        visits[r] += 1;
        heads += 1;
        for c in 0..columns {
            out[r * columns + c] = visits[r];
        }
    }
    (visits, out, heads)
}

#[twins(each([0]).panics("divide by zero"))]
fn a_failure_before_an_empty_inner_loop_still_happens(columns: usize) -> impl Debug {
    let mut out = vec![0; 100 * columns];
    #[offload]
    for r in 0..100 {
        let scale = 1000 / (99 - r);
        for c in 0..columns {
            out[r * columns + c] = scale;
        }
    }
    out
}

#[twins(each([[3001, 3], [67, 131]]).and_if_fast([[70_001, 7]]).scheduled(&["vector accesses to"]))]
fn short_rows_that_follow_each_other_share_an_axis([rows, columns]: [usize; 2]) -> impl Debug {
    let (a, mut b) = (noise(rows * columns + 1), vec![0; rows * columns + 1]);
    #[offload]
    for c in 0..columns {
        for r in 0..rows {
            b[r * columns + c + 1] = a[r * columns + c + 1] ^ (r * 1000 + c) as u32;
        }
    }
    b
}

#[twins(each([[7, 9, 11, 13]]).and_if_fast([[31, 3, 5, 45]]).scheduled(&["shared-memory tiles of"]))]
fn pairs_of_axes_change_places_together(shape: [usize; 4]) -> impl Debug {
    let [a, b, c, d] = shape;
    let (from, mut to) = (Array::from(noise(a * b * c * d)).reshape(shape), Array::<u32, 4>::zeros([c, d, a, b]));
    #[offload]
    for i in 0..a {
        for j in 0..b {
            for k in 0..c {
                for l in 0..d {
                    to[[k, l, i, j]] = from[[i, j, k, l]] ^ (j + 100 * k) as u32;
                }
            }
        }
    }
    to
}

#[twins(once())]
fn an_index_that_jumps_by_whole_vectors_is_not_contiguous(n: usize) -> impl Debug {
    let (a, mut padded, mut out) = (noise(4 * n), vec![0; 4 * n], vec![0; n]);
    #[offload(unsafe(independent))]
    for i in 0..n {
        out[i] = a[i + 4 * (i / 3)];
        padded[i + 4 * (i / 5)] = out[i];
    }
    (out, padded)
}

#[twins(each([[3001, 16, 60], [9001, 5, 60]]))]
fn a_short_loop_is_compiled_for_each_count([points, dim, centres]: [usize; 3]) -> impl Debug {
    let (x, mut nearest) = (noise((points + centres) * dim), vec![u32::MAX; points]);
    #[offload]
    for i in 0..points {
        for centre in points..points + centres {
            let mut distance = 0;
            for d in 0..dim {
                distance ^= x[i * dim + d].abs_diff(x[centre * dim + d]);
            }
            nearest[i] = nearest[i].min(distance);
        }
    }
    nearest
}

#[twins(each([[1031, 1200, 0], [1031, 1200, 5], [1031, 1201, 5]]))]
fn a_large_transpose_is_compiled_for_its_strides([rows, columns, skipped]: [usize; 3]) -> impl Debug {
    let (from, mut to) = (elements::<u8>((rows + skipped) * columns), vec![0; rows * columns]);
    #[offload]
    for r in 0..rows {
        for c in 0..columns {
            to[c * rows + r] = from[skipped * columns + r * columns + c];
        }
    }
    digest(to.into_iter().map(u64::from))
}
