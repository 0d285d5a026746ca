//! One cycle of a sea-ice model: select the cells with ice, pack ten fields, compute on them, and unpack.
//!
//! It follows `toys/sc_icedyn` in a-v-medvedev/low_latency_cuda, which is modelled on the NEMO ocean code.

use offload::{Array, offload};

/// A cell has ice where `x` is above this.
pub const THRESHOLD: f64 = 100_000.0;

/// How often each stage runs in a cycle, standing for the many such loops of the full model.
pub const REPEATS: usize = 20;

/// The fields, row by row, and room to pack every cell.
pub struct Ocean {
    x: Array<f64>,
    /// The field that a cycle updates where there is ice.
    pub y: Array<f64>,
    /// Whether results are cut to whole numbers, as in the original. That magnifies rounding errors.
    pub truncate: bool,
    cells: Array<u32>,
    packed: [Array<f64>; 10],
}

/// The original's test fields `x` and `y`, of `nj` rows and `ni` columns. `x` holds runs of Fibonacci numbers.
pub fn generate(ni: usize, nj: usize) -> (Vec<f64>, Vec<f64>) {
    let (mut period, mut term) = ((8, 5), (1, 1));
    let x = (1..=ni * nj).map(|q| {
        if q % period.0 == 0 {
            (period, term) = ((period.0 + period.1, period.0), (1, 1));
        }
        term = if term.0 > period.0 { (1, 1) } else { (term.0 + term.1, term.0) };
        term.0 as f64
    });
    (x.collect(), (0..ni * nj).map(|p| (p / ni + 1) as f64).collect())
}

impl Ocean {
    /// An ocean with the given fields.
    pub fn new(x: Vec<f64>, y: Vec<f64>) -> Self {
        let len = x.len();
        assert!(len == y.len(), "x has {len} cells, but y has {}", y.len());
        assert!(u32::try_from(len).is_ok(), "{len} cells are too many for 32-bit positions");
        let packed = std::array::from_fn(|_| Array::zeros([len]));
        Self { x: x.into(), y: y.into(), truncate: true, cells: Array::zeros([len]), packed }
    }

    /// Runs one cycle in one launch, and returns the number of cells with ice.
    #[offload]
    pub fn cycle(&mut self) -> usize {
        let Self { x, y, cells, packed: [z1, z2, z3, z4, z5, z6, z7, z8, z9, z10], .. } = self;
        let (truncate, mut npti) = (self.truncate, 0);
        #[offload(region)]
        {
            #[offload(scan(+: npti))]
            for p in 0..x.len() {
                if x[p] > THRESHOLD {
                    cells[npti] = p as u32;
                    npti += 1;
                }
            }
            for _ in 0..REPEATS {
                #[offload]
                for k in 0..npti {
                    let value = y[cells[k] as usize];
                    z1[k] = value;
                    z2[k] = value;
                    z3[k] = value;
                    z4[k] = value;
                    z5[k] = value;
                    z6[k] = value;
                    z7[k] = value;
                    z8[k] = value;
                    z9[k] = value;
                    z10[k] = value;
                }
            }
            for _ in 0..REPEATS {
                #[offload]
                for k in 0..npti {
                    let (t1, t2, t3) = if k == 0 {
                        (1.0, 2.0, 3.0)
                    } else {
                        (z4[k] / z5[k - 1], z6[k] / z7[k - 1], 3.0 * z8[k] / z9[k - 1])
                    };
                    let (decay1, decay2) = ((-t1 / 10.0).exp(), (-t2 / 10.0).exp());
                    let grown = z10[k] + z10[k] / z2[k] + z3[k] * decay1 + z1[k] * decay2 * t3.sqrt();
                    z10[k] = if truncate { grown.trunc() } else { grown };
                }
            }
            for _ in 0..REPEATS {
                // SAFETY: the selection wrote `cells[..npti]` in strictly ascending order.
                #[offload(unsafe(independent))]
                for k in 0..npti {
                    let p = cells[k] as usize;
                    y[p] = z1[k];
                    y[p] = z2[k];
                    y[p] = z3[k];
                    y[p] = z4[k];
                    y[p] = z5[k];
                    y[p] = z6[k];
                    y[p] = z7[k];
                    y[p] = z8[k];
                    y[p] = z9[k];
                    y[p] = z10[k];
                }
            }
        }
        npti
    }

    /// Of the first `npti` selected positions: their sum, and their sum weighted by rank.
    #[offload]
    pub fn checksums(&self, npti: usize) -> (u64, u64) {
        let (mut plain, mut weighted) = (0u64, 0u64);
        #[offload(reduce(+: plain, weighted))]
        for k in 0..npti {
            plain += self.cells[k] as u64;
            weighted = weighted.wrapping_add((k as u64 + 1).wrapping_mul(self.cells[k] as u64));
        }
        (plain, weighted)
    }
}
