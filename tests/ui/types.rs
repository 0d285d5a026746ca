//! Types and functions that exist only on the host.
use offload::{Offload, offload};
use std::cell::Cell;
use std::collections::{HashMap, HashSet};

fn helper(v: u32) -> u32 { v + 1 }

#[offload]
fn host_function(out: &mut [u32]) {
    #[offload]
    for i in 0..out.len() { out[i] = helper(i as u32); }
}

#[offload]
fn strings(words: &[String], out: &mut [usize]) {
    #[offload]
    for i in 0..out.len() { out[i] = words[i].len(); }
}

#[offload]
fn rows(rows: &mut Vec<Vec<f64>>) {
    #[offload]
    for i in 0..rows.len() { rows[i][0] = 1.0; }
}

#[offload]
fn map(table: &HashMap<usize, u32>, out: &mut [u32]) {
    #[offload]
    for i in 0..out.len() { out[i] = table[&i]; }
}

#[offload]
fn cell(count: &Cell<u32>) {
    #[offload]
    for i in 0..9 { count.set(i); }
}

#[offload]
fn trait_object(f: &dyn std::fmt::Display) {
    #[offload]
    for _ in 0..9 { println!("{f}"); }
}

#[offload]
fn unordered(set: &HashSet<usize>, out: &mut [u32]) {
    #[offload(independent)]
    for &i in set { out[i] = 1; }
}

#[offload]
fn letters(out: &mut [char]) {
    #[offload(independent)]
    for c in 'a'..'z' { out[c as usize] = c; }
}

#[derive(Clone, Copy)]
struct Plain { x: f64 }

#[offload]
fn not_derived(v: &mut [Plain]) {
    #[offload]
    for p in v.iter_mut() { p.x = 0.0; }
}

#[offload]
fn unbounded<T: Copy>(v: &mut [T], value: T) {
    #[offload]
    for i in 0..v.len() { v[i] = value; }
}

#[offload]
fn printing_a_slice(v: &[u32]) {
    #[offload]
    for i in 0..9 { println!("{:?}", &v[i..]); }
}

#[derive(Clone, Copy, Offload, PartialEq, Eq, PartialOrd, Ord)]
struct Point { x: i32, y: i32 }

impl Point {
    fn norm1(self) -> i32 { self.x.abs() + self.y.abs() }
}

impl std::ops::Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self { Self { x: self.x + other.x, y: self.y + other.y } }
}

#[offload]
fn host_methods(v: &mut [Point], out: &mut [i32], origin: Point) {
    #[offload]
    for i in 0..v.len() {
        out[i] = v[i].norm1();
        v[i] = v[i] + origin;
        if v[i] == origin { continue; }
        v[i] = v[i].max(origin);
    }
}

#[offload]
fn unknown_method(v: &mut [[u32; 4]]) {
    #[offload]
    for row in v.iter_mut() { row.sort(); }
}

#[offload]
fn input_and_output() {
    #[offload]
    for _ in 0..9 { std::thread::yield_now(); }
}

#[offload]
fn derived_order(v: &[Point], out: &mut [Point]) {
    #[offload]
    for i in 0..v.len() {
        out[i] = std::cmp::max(v[i], out[i]);
        out[i] = *v.iter().max().unwrap();
        out[i] = v[(0..i).min_by_key(|&k| v[k]).unwrap()];
    }
}

#[offload]
fn strings_in_a_region(words: &[String], out: &mut [usize]) {
    #[offload(region)]
    for _ in 0..9 {
        #[offload]
        for i in 0..out.len() { out[i] = words[i].len(); }
    }
}

#[offload]
fn row_of_another_container(m: &ndarray::Array2<f64>, out: &mut [usize]) {
    #[offload]
    for i in 0..out.len() { let _ = m.row(i); out[i] = i; }
}

fn main() {}
