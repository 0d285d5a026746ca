//! Under `data`, a macro sees the user's own tokens, and the host can borrow a struct's fields apart.

#![allow(clippy::size_of_ref, reason = "it shows the type that a macro sees")]

use super::cases::panic_of;
use super::*;
use crate::support::moves_at_most;
use std::mem::swap;

const N: usize = 5000;

macro_rules! arm {
    (u) => {
        "by name"
    };
    ($other:expr) => {
        "by value"
    };
}

macro_rules! note {
    ($log:ident: $($value:expr),*) => { $($log.push(format!("{} = {:?}", stringify!($value), $value));)* };
}

macro_rules! first {
    ($name:ident) => {
        (stringify!($name), $name[0], size_of_val(&$name))
    };
}

macro_rules! set {
    ($place:expr, $value:expr) => {
        $place = $value
    };
}

macro_rules! exchange {
    ($a:ident, $b:ident) => {
        swap(&mut $a, &mut $b)
    };
}

macro_rules! declare {
    ($name:ident = $value:expr) => {
        let $name = $value;
    };
}

macro_rules! info {
    ($($text:tt)*) => { format!($($text)*) };
}

#[twins]
fn macros_of_variables(steps: usize) -> impl Debug {
    let (mut u, mut v, weights, mut log) = (noise(N), vec![0; N], noise(N), Vec::new());
    #[offload(data(u, v, weights))]
    for _ in 0..steps {
        #[offload]
        for i in 0..N {
            v[i] = (u[N - 1 - i] % 1009) + weights[i] % 7;
        }
        let (arm, text) = (arm!(u), stringify!(u[0]));
        note!(log: arm, text, v[1], v.len(), weights[2]);
        let firsts = [first!(v), first!(weights)];
        set!(v[3], 7);
        assert_eq!(v[0], first!(v).1);
        exchange!(u, v);
        declare! { last = u[N - 1] }
        if last % 2 == 0 {
            set!(v, vec![last; N])
        }
        for item in u.iter().take(2) {
            note!(log: item, u[3]);
        }
        (0..2).for_each(|at| {
            note!(log: u[at]);
        });
        log.push(format!("{firsts:?} {:?} {}", vec![u[0], v[0]], info!("{} {v:?}", u[4]).len()));
    }
    // `#[twins]` respaces the plain copy's tokens.
    (u, v, log.concat().replace(' ', ""))
}

#[test]
fn a_macro_sees_what_was_written() {
    each([3]).loops(3).compare(macros_of_variables, plain_macros_of_variables);
}

#[offload]
struct Pair {
    u: Vec<u32>,
    v: Vec<u32>,
    at: usize,
}

#[offload]
impl Pair {
    fn step(&mut self, out: &mut [u32]) -> Vec<String> {
        let mut log = Vec::new();
        #[offload(data(self.u, self.v, out))]
        for _ in 0..2 {
            #[offload]
            for i in 0..N {
                self.u[i] += 1;
                self.v[i] += 2;
                out[i] += 3;
            }
            note!(log: self.u[0], self.at, first!(out));
            set!(self.v[0], 10);
            assert_eq!(dbg!(self.total()), self.u[0] + 10);
        }
        log
    }

    fn total(&self) -> u32 {
        self.u[0] + self.v[0]
    }
}

#[test]
fn a_macro_sees_fields_and_references() {
    let (mut pair, mut out) = (Pair { u: vec![0; N], v: vec![0; N], at: 4 }, vec![0; N]);
    assert_eq!(pair.step(&mut out)[3..], ["self.u[0] = 2", "self.at = 4", r#"first!(out) = ("out", 6, 16)"#]);
    assert_eq!((pair.u[0], pair.v[0], pair.v[1], out[0]), (2, 10, 4, 6));
}

#[test]
#[offload]
fn a_macro_that_only_reads_leaves_the_copy_on_the_gpu() {
    let bytes = 4 * N as u64;
    moves_at_most(bytes, 3 * bytes, || {
        let (mut u, mut log) = (vec![0u32; N], Vec::new());
        #[offload(data(u))]
        for _ in 0..3 {
            #[offload]
            for i in 0..N {
                u[i] += 1;
            }
            note!(log: u.iter().sum::<u32>());
        }
    });
}

#[test]
#[offload]
fn a_macro_cannot_hide_a_guarded_variable() {
    let hide = || {
        let u = vec![1u32; N];
        #[offload(data(u))]
        {
            declare!(u = vec![2u32; N]);
            assert_eq!(u[0], 2);
        }
    };
    assert!(panic_of(hide).contains("a macro declares `u` anew inside `data`"));
}

#[twins(once().loops(3))]
fn the_host_borrows_fields_apart(n: usize) -> impl Debug {
    let (mut pair, mut out) = (Pair { u: noise(n + 4), v: vec![1; n + 4], at: 0 }, vec![0; n]);
    #[offload(data(pair))]
    for _ in 0..3 {
        #[offload]
        for i in 0..n {
            out[i] += pair.u[i] % 1009;
        }
        swap(&mut pair.u, &mut pair.v);
        pair.u[pair.at] = 2;
        pair.at += 1;
        pair.u.push(pair.u[0]);
        let (u, v) = (&mut pair.u, &pair.v);
        u[1] = v[2];
    }
    (out, pair.u, pair.v)
}
