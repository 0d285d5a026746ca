//! `independent`, true and false.

use super::cases::panic_of;
use super::*;

/// 7919 is prime, so this is a permutation of any length that it does not divide.
fn shuffled(n: usize) -> Vec<usize> {
    (0..n).map(|i| (i * 7919 + 3) % n).collect()
}

#[twins(sizes().loops(3).scheduled(&["independence of bytes checked"]))]
fn scatters_keep_what_they_do_not_write(n: usize) -> impl Debug {
    let (to, mut bytes, mut particles) = (shuffled(n), elements::<u8>(2 * n), elements::<Particle>(n));
    // The second round must not trip over the claims of the first.
    for round in 0..2 {
        #[offload(independent)]
        for i in 0..n {
            let at = 2 * to[(i + round) % n];
            bytes[at] = bytes[at].wrapping_add(i as u8);
        }
    }
    #[offload(unsafe(independent))]
    for i in 0..n.div_ceil(2) {
        particles[to[i]].mass += i as f64;
    }
    (bytes, particles)
}

#[twins(once())]
fn iterations_may_read_the_same_unwritten_element(n: usize) -> impl Debug {
    let (to, from, mut v) = (shuffled(n), noise(n), noise(n + 1000));
    #[offload(independent)]
    for i in 0..n {
        v[to[i]] += v[n + from[i] as usize];
    }
    v
}

#[twins(once())]
fn one_iteration_may_touch_an_element_many_times(n: usize) -> impl Debug {
    let (rows, mut v) = (shuffled(n / 8), noise(n));
    #[offload(independent)]
    for i in 0..rows.len() {
        for k in 0..20 {
            v[rows[i] * 8 + k % 8] += v[rows[i] * 8 + (k + 1) % 8] % 7;
        }
    }
    v
}

#[offload]
fn scatter(to: &[usize], from: &[usize], cells: &mut [u32]) {
    #[offload(independent)]
    for i in 0..to.len() {
        cells[to[i]] = cells[from[i]] + 1;
    }
}

#[test]
fn a_false_claim_names_the_element_and_both_iterations() {
    let n = 9001;
    for (a, b) in [(1110, 1111), (17, 8888), (8888, 17)] {
        for by_reading in [false, true] {
            let (mut to, mut from) = (shuffled(n), vec![n; n]);
            let element = to[a];
            *if by_reading { &mut from[b] } else { &mut to[b] } = element;
            let message = panic_of(|| scatter(&to, &from, &mut noise(n + 1)));
            let numbers: Vec<usize> = message.split(|c: char| !c.is_numeric()).flat_map(str::parse).collect();
            assert!(message.contains("cells") && [element, a, b].iter().all(|n| numbers.contains(n)), "{message}");
        }
    }
}

#[twins(once().panics("but the index is 1000000"))]
fn a_scatter_out_of_bounds_is_an_ordinary_panic(n: usize) -> impl Debug {
    let (mut to, mut out) = (shuffled(n), vec![0; n]);
    to[n / 2] = 1_000_000;
    #[offload(independent)]
    for i in 0..n {
        out[to[i]] = i;
    }
    out
}

#[twins(each([[70, 90]]).scheduled(&["independence of streamed checked"]))]
fn streaming_writes_one_part_of_each_neighbour([nx, ny]: [usize; 2]) -> impl Debug {
    let cells: Vec<[f64; 9]> = reals(9 * nx * ny).as_chunks().0.into();
    let mut streamed = vec![[0.0; 9]; nx * ny];
    #[offload(independent)]
    for cell in 0..nx * ny {
        for q in 0..9 {
            let (x, y) = ((cell % nx + nx + q % 3 - 1) % nx, (cell / nx + ny + q / 3 - 1) % ny);
            streamed[y * nx + x][q] = cells[cell][q];
        }
    }
    streamed
}

#[twins(once())]
fn iterations_may_share_the_fields_of_a_struct(n: usize) -> impl Debug {
    let (to, mut particles, mut links) = (shuffled(n), elements::<Particle>(n), vec![(0u8, 0usize); n + 1]);
    #[offload(independent)]
    for i in 0..n {
        let (next, last) = (to[(i + 1) % n], to[(i + 2) % n]);
        particles[to[i]].mass += f64::from(particles[next].cell.max(3));
        let alive = &mut particles[next].alive;
        *alive = !*alive;
        particles[last].at[..2].swap(0, 1);
        particles[i].at[2] = i as f32;
        (links[i].0, links[i + 1].1) = (i as u8, i);
    }
    (particles, links)
}

/// Iteration `i` writes part `i % 3` of element `i / 3`, and iteration 8000 also does what `intrusion` says to element 5.
#[offload]
fn intrude(cells: &mut [Particle], intrusion: u8) {
    #[offload(independent)]
    for i in 0..3 * cells.len() {
        cells[i / 3].at[i % 3] = 1.0;
        if i == 8000 {
            match intrusion {
                0 => cells[5].at[1] = 2.0,
                1 => cells[5].mass = cells[5].at[2].into(),
                2 => cells[5].at[1..].reverse(),
                3 => cells[6].mass = { cells[5] }.at[0].into(),
                4 => cells[5] = Particle { alive: true, mass: 0.0, cell: 0, at: [0.0; 3] },
                _ => cells[5].mass = 2.0,
            }
        }
    }
}

#[test]
fn parts_that_overlap_are_a_false_claim() {
    for intrusion in 0..5 {
        let message = panic_of(|| intrude(&mut elements(3000), intrusion));
        assert!(message.contains("element 5 of `cells` is touched by iterations 1"), "{intrusion}: {message}");
        assert!(message.contains("and 8000"), "{intrusion}: {message}");
    }
    intrude(&mut elements(3000), 5);
}

#[twins(once().panics("the len is 3 but the index is 3"))]
fn a_part_out_of_bounds_is_an_ordinary_panic(n: usize) -> impl Debug {
    let (to, mut out) = (shuffled(n), vec![[0; 3]; n]);
    #[offload(independent)]
    for i in 0..n {
        out[to[i]][if i == n / 2 { 3 } else { i % 3 }] = i;
    }
    out
}

#[twins(once())]
fn a_pattern_reads_one_field_while_others_write_another(n: usize) -> impl Debug {
    let (mut pairs, mut out) = (Vec::from_iter(noise(n).into_iter().map(|v| (v, 0))), vec![0; n]);
    let order = Vec::from_iter((0..n).rev());
    #[offload(independent)]
    for i in 0..n {
        let (theirs, _) = pairs[n - 1 - i];
        pairs[i].1 = theirs;
        out[order[i]] = theirs;
    }
    (pairs, out)
}

#[test]
#[offload]
fn a_write_through_a_pattern_is_claimed_as_one() {
    let (mut pairs, order) = (vec![(0, 0); 5000], Vec::from_iter((0..5000).map(|i| i / 2)));
    let mut collide = || {
        #[offload(independent)]
        for i in 0..order.len() {
            let (ref mut first, _) = pairs[order[i]];
            *first = i;
        }
    };
    assert!(super::cases::panic_of(&mut collide).contains("not `independent`"));
}

#[twins(once())]
fn a_length_claims_nothing(n: usize) -> impl Debug {
    let (to, mut cells, mut particles) = (shuffled(n), vec![[0; 3]; n], elements::<Particle>(n));
    #[offload(independent)]
    for i in 0..n {
        let next = to[(i + 1) % n];
        for q in 0..cells[next].len() {
            cells[to[(i + q) % n]][q] = i + cells[next..].len() + cells[next][1..].len();
        }
        particles[to[i]].at[0] = if particles[next].at.is_empty() { 0.0 } else { i as f32 };
    }
    (cells, particles)
}

#[twins(once())]
fn a_pattern_claims_only_its_own_parts(n: usize) -> impl Debug {
    let (to, mut particles, mut links) = (shuffled(n), elements::<Particle>(n), vec![(1usize, 2usize, 3usize); n]);
    #[offload(independent)]
    for i in 0..n {
        let next = to[(i + 1) % n];
        let Particle { cell, at: [first, .., ref mut last], .. } = particles[next];
        *last += first;
        particles[to[i]].mass = f64::from(cell);
        particles[to[i]].at[1] = first;
        links[to[i]].1 = match links[next] {
            (0, ..) => 0,
            (first, _, last) => first + last + i,
        };
    }
    (particles, links)
}

#[test]
#[offload]
fn a_reference_to_a_whole_element_does_not_refute_a_true_claim() {
    let (to, mut pairs) = (shuffled(9001), Vec::from_iter((0..9001).map(|i| (i, 0))));
    #[offload(independent)]
    for i in 0..to.len() {
        let next = &pairs[(to[i] + 1) % to.len()];
        pairs[to[i]].1 = next.0;
    }
    assert!(pairs.iter().all(|pair| pair.1 == (pair.0 + 1) % to.len()));
}

#[test]
#[offload]
fn nor_does_a_mutable_reference_or_an_open_range() {
    let (to, mut pairs, mut counts) = (shuffled(9001), Vec::from_iter((0..9001).map(|i| (i, 0))), vec![1; 9001]);
    #[offload(independent)]
    for i in 0..to.len() {
        let next = pairs[(to[i] + 1) % to.len()].0;
        let own = &mut pairs[to[i]];
        own.1 = next;
    }
    #[offload(independent)]
    for i in 0..to.len() {
        let next = pairs[(to[i] + 1) % to.len()].0;
        let (_, own) = &mut pairs[to[i]];
        *own += next;
    }
    #[offload(independent)]
    for i in 0..to.len() {
        if let [first, ..] = counts[to[i]..] {
            counts[to[i]] = first + 1;
        }
    }
    assert!(pairs.iter().all(|pair| pair.1 == (pair.0 + 1) % to.len() * 2));
    assert_eq!(counts, [2; 9001]);
}

#[twins(once())]
fn a_reference_to_an_iterations_own_element_stays_parallel(n: usize) -> impl Debug {
    let (to, mut pairs) = (shuffled(n), Vec::from_iter((0..n).map(|i| (i, 0))));
    #[offload(independent)]
    for i in 0..n {
        let first = pairs[to[i]].0;
        let own = &mut pairs[to[i]];
        own.1 = first;
    }
    pairs
}

#[twins(once().loops(3))]
fn a_scatter_may_push_what_it_stores(n: usize) -> impl Debug {
    let (to, mut counts, mut out) = (shuffled(n), noise(n), Vec::new());
    #[offload(independent)]
    for i in 0..n {
        counts[to[i]] += 1;
        out.push(counts[to[i]]);
    }
    #[offload(independent)]
    for i in 0..n {
        counts[to[i]] += 1;
        if counts[to[i]] % 3 == 0 {
            counts[to[i]] /= 3;
            out.push(counts[to[i]]);
        }
    }
    #[offload(independent)]
    for i in 0..n {
        if counts[to[i]] % 2 == 0 {
            if i % 5 == 0 {
                counts[to[i]] = 7;
            }
            out.push(counts[to[i]]);
        }
    }
    (counts, out)
}
