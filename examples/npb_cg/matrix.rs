//! The problem sizes of NPB CG, and their random sparse matrices.

use super::npb_random::draw;
use offload::Array;

const SEED: u64 = 314_159_265;
const RECIPROCAL_CONDITION: f64 = 0.1;

/// A problem size.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Class {
    /// 1400 rows
    S,
    /// 7000 rows
    W,
    /// 14000 rows
    A,
    /// 75000 rows
    B,
    /// 150000 rows
    C,
}

/// The parameters of a class.
pub struct Problem {
    /// The order of the matrix.
    pub rows: usize,
    /// The steps of inverse iteration to make.
    pub iterations: usize,
    /// What is subtracted from the diagonal.
    pub shift: f64,
    entries_per_vector: usize,
    zeta: f64,
}

/// A square matrix in compressed sparse rows.
pub struct Matrix {
    /// Where each row starts in `columns` and `values`, and where the last ends.
    pub starts: Array<usize>,
    /// The column of each entry.
    pub columns: Array<u32>,
    /// The value of each entry.
    pub values: Array<f64>,
}

impl Problem {
    /// The published parameters.
    pub fn new(class: Class) -> Self {
        let (rows, entries_per_vector, iterations, shift, zeta) = match class {
            Class::S => (1400, 7, 15, 10.0, 8.5971775078648),
            Class::W => (7000, 8, 15, 12.0, 10.362595087124),
            Class::A => (14_000, 11, 15, 20.0, 17.130235054029),
            Class::B => (75_000, 13, 75, 60.0, 22.712745482631),
            Class::C => (150_000, 15, 75, 110.0, 28.973605592845),
        };
        Self { rows, iterations, shift, entries_per_vector, zeta }
    }

    /// Whether `zeta` is the published eigenvalue estimate, to the benchmark's tolerance.
    pub fn accepts(&self, zeta: f64) -> bool {
        (zeta / self.zeta - 1.0).abs() <= 1e-10
    }

    /// A weighted sum of the outer products of random sparse vectors, with a shifted diagonal.
    pub fn matrix(&self) -> Matrix {
        let vectors = self.sparse_vectors();
        let mut multiples_in_row = vec![Vec::new(); self.rows];
        for (i, vector) in vectors.iter().enumerate() {
            let weight = RECIPROCAL_CONDITION.powf(i as f64 / self.rows as f64);
            for &(row, value) in vector {
                multiples_in_row[row].push((weight * value, vector));
            }
        }

        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (row, multiples) in multiples_in_row.into_iter().enumerate() {
            let mut terms = vec![(row, RECIPROCAL_CONDITION - self.shift)];
            for (factor, vector) in multiples {
                terms.extend(vector.iter().map(|&(column, value)| (column, factor * value)));
            }
            terms.sort_by_key(|term| term.0);
            for entry in terms.chunk_by(|a, b| a.0 == b.0) {
                columns.push(entry[0].0 as u32);
                values.push(entry.iter().map(|term| term.1).sum());
            }
            starts.push(columns.len());
        }
        Matrix { starts: starts.into(), columns: columns.into(), values: values.into() }
    }

    fn sparse_vectors(&self) -> Vec<Vec<(usize, f64)>> {
        let mut state = SEED;
        draw(&mut state);
        let span = self.rows.next_power_of_two() as f64;
        let vector_for = |row| {
            let mut vector: Vec<(usize, f64)> = Vec::new();
            while vector.len() < self.entries_per_vector {
                let (value, position) = (draw(&mut state), (span * draw(&mut state)) as usize);
                if position < self.rows && vector.iter().all(|entry| entry.0 != position) {
                    vector.push((position, value));
                }
            }
            vector.retain(|entry| entry.0 != row);
            vector.push((row, 0.5));
            vector
        };
        (0..self.rows).map(vector_for).collect()
    }
}
