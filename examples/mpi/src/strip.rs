//! One rank's rows of a square plate on which Laplace's equation is solved.

use mpi::point_to_point::send_receive_into;
use mpi::traits::Communicator;
use offload::{Array, offload};

/// Rows `1..=rows` are the rank's own. The two around them are a neighbour's, or the plate's edge.
pub struct Strip {
    u: Array<f64, 2>,
    next: Array<f64, 2>,
    /// The row of the plate that is row 0 here.
    offset: usize,
    /// For each neighbour: its rank, the row sent to it, and the row received from it.
    halos: Vec<(i32, usize, usize)>,
    received: Vec<f64>,
}

impl Strip {
    /// This rank's part of a cold plate of `n` by `n` points, whose left edge warms from 0 at the top to 1.
    #[offload]
    pub fn new(n: usize, world: &impl Communicator) -> Self {
        let (rank, ranks) = (world.rank(), world.size());
        let rows_before = |rank: i32| (n - 2) * rank as usize / ranks as usize;
        let (offset, rows) = (rows_before(rank), rows_before(rank + 1) - rows_before(rank));
        let mut u = Array::<f64, 2>::zeros([rows + 2, n]);
        #[offload]
        for j in 0..rows + 2 {
            u[[j, 0]] = (offset + j) as f64 / (n - 1) as f64;
        }
        let sides = [(rank - 1, 1, 0), (rank + 1, rows, rows + 1)];
        let halos = sides.into_iter().filter(|side| (0..ranks).contains(&side.0)).collect();
        Self { next: u.clone(), u, offset, halos, received: vec![0.0; n] }
    }

    /// The bytes that one exchange sends, and also receives.
    pub fn halo_bytes(&self) -> u64 {
        (self.halos.len() * size_of_val(&self.received[..])) as u64
    }

    /// Trades edge rows with the neighbours. `row` and `set_row` move those rows and no others.
    pub fn exchange_halos(&mut self, world: &impl Communicator) {
        for &(rank, own_row, halo_row) in &self.halos {
            let neighbour = world.process_at_rank(rank);
            send_receive_into(self.u.row(own_row), &neighbour, &mut self.received[..], &neighbour);
            self.u.set_row(halo_row, &self.received);
        }
    }

    /// Makes one sweep, and returns the greatest change in this rank's rows.
    #[offload]
    pub fn sweep(&mut self) -> f64 {
        let [height, n] = self.u.shape();
        let mut change = 0.0f64;
        #[offload(reduce(max: change))]
        for j in 1..height - 1 {
            for i in 1..n - 1 {
                let mean = 0.25 * (self.u[[j, i + 1]] + self.u[[j, i - 1]] + self.u[[j - 1, i]] + self.u[[j + 1, i]]);
                change = change.max((mean - self.u[[j, i]]).abs());
                self.next[[j, i]] = mean;
            }
        }
        std::mem::swap(&mut self.u, &mut self.next);
        change
    }

    /// A hash of the own rows' bits and places. The XOR over the ranks does not depend on how the plate is cut.
    #[offload]
    pub fn checksum(&self) -> u64 {
        let [height, n] = self.u.shape();
        let mut hash = 0u64;
        #[offload(reduce(^: hash))]
        for j in 1..height - 1 {
            for i in 0..n {
                let place = ((self.offset + j) * n + i) as u64;
                hash ^= self.u[[j, i]].to_bits().wrapping_mul(2 * place + 1);
            }
        }
        hash
    }
}
