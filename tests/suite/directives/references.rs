//! References that the body makes to what is outside, or is given from there.

use super::*;
use std::mem::swap;

#[twins(once().loops(4))]
fn an_alias_of_a_written_array_is_that_array(n: usize) -> impl Debug {
    let (v, mut out, mut pairs) = (noise(2 * n), vec![0; 2 * n], (vec![(0, 0); n], Array::<u32, 2>::zeros([n, 2])));
    #[offload]
    for i in 0..n {
        let o = &mut out;
        o[2 * i] = v[i] + o.len() as u32;
        let again = o;
        (*again)[2 * i + 1] = 1;
        again.swap(2 * i, 2 * i + 1);
    }
    #[offload]
    for i in 0..n {
        let (first, second) = (&mut pairs.0, &mut pairs.1);
        first[i].1 = v[i];
        second.row_mut(i)[1] = first[i].1;
    }
    #[offload]
    for i in 0..n {
        let both = &mut pairs;
        let out: &mut [u32] = &mut out;
        both.1[[i, 0]] = out[i];
        out[i] += out.len() as u32;
    }
    #[offload]
    for i in 0..n {
        let (old, scale) = (&v, &n);
        let seen = &out;
        let (v, old) = (old[i] + seen[i], 2);
        out[i] = v * old + *scale as u32;
    }
    (out, pairs.0, pairs.1.to_vec())
}

#[twins(once())]
fn an_alias_serves_in_a_region_and_under_data(n: usize) -> impl Debug {
    let (mut old, mut new) = (noise(n), vec![0; n]);
    #[offload(data(old, new))]
    {
        #[offload(region)]
        for _ in 0..3 {
            #[offload]
            for i in 0..n {
                let (from, to) = (&old, &mut new);
                to[i] = from[n - 1 - i] + 1;
            }
            swap(&mut old, &mut new);
        }
    }
    (old, new)
}

#[twins(once())]
fn a_region_exchanges_what_two_references_point_to(n: usize) -> impl Debug {
    let (mut out, mut first, mut second) = (reals(n), 1.0, 2.0);
    let (x, y) = (&mut first, &mut second);
    #[offload(region)]
    for _ in 0..3 {
        swap(x, y);
        #[offload]
        for i in 0..n {
            out[i] += *x;
        }
    }
    (out, first, second)
}

#[twins(once())]
fn a_method_may_be_called_by_its_path(n: usize) -> impl Debug {
    let (v, mut out) = (reals(n), vec![[0.0; 2]; n]);
    let w = &v[..];
    #[offload]
    for i in 0..n {
        let next = Option::unwrap_or(<[f64]>::get(w, i + 1), &0.5);
        <[f64]>::fill(&mut out[i], <[f64]>::len(w) as f64);
        out[i][1] += next;
    }
    out
}

#[twins(once().loops(2))]
fn a_pattern_names_the_fields_of_a_struct_and_a_loop_chooses_an_element(n: usize) -> impl Debug {
    struct Grid {
        u: Vec<u32>,
        v: Vec<u32>,
    }
    let mut grid = Grid { u: vec![0; n], v: noise(n) };
    #[offload]
    for i in 0..n {
        let Grid { u, v: from } = &mut grid;
        u[i] = from[n - 1 - i];
    }
    #[offload]
    for i in 0..n {
        let cell = if i % 3 == 0 { &mut grid.u[i] } else { &mut grid.v[i] };
        *cell /= 2;
    }
    (grid.u, grid.v)
}
