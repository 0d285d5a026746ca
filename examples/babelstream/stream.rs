//! The five kernels of BabelStream (University of Bristol HPC group), for any float type.

use num_traits::Float;
use offload::{Array, Offload, offload};

/// One of the benchmark's loops.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// `c = a`
    Copy,
    /// `b = s c`
    Mul,
    /// `c = a + b`
    Add,
    /// `a = b + s c`
    Triad,
    /// The sum of `a b`.
    Dot,
}

impl Kernel {
    /// One round, in order.
    pub const ROUND: [Self; 5] = [Self::Copy, Self::Mul, Self::Add, Self::Triad, Self::Dot];

    /// How many arrays the kernel reads or writes.
    pub fn arrays(self) -> usize {
        if matches!(self, Self::Add | Self::Triad) { 3 } else { 2 }
    }
}

/// The three arrays, and the latest dot product.
pub struct Stream<T: Offload> {
    a: Array<T>,
    b: Array<T>,
    c: Array<T>,
    scalar: T,
    dot: T,
}

impl<T: Offload + Float> Stream<T> {
    /// Arrays of `len` elements with the standard starting values.
    pub fn new(len: usize) -> Self {
        let [a, b, c, scalar] = start();
        let filled = |value| Array::filled([len], value);
        Self { a: filled(a), b: filled(b), c: filled(c), scalar, dot: T::zero() }
    }

    /// Starts `kernel`. Only the dot product waits for its result.
    #[offload]
    pub fn run(&mut self, kernel: Kernel) {
        let len = self.a.len();
        match kernel {
            Kernel::Copy =>
            {
                #[offload]
                for i in 0..len {
                    self.c[i] = self.a[i];
                }
            }
            Kernel::Mul =>
            {
                #[offload]
                for i in 0..len {
                    self.b[i] = self.scalar * self.c[i];
                }
            }
            Kernel::Add =>
            {
                #[offload]
                for i in 0..len {
                    self.c[i] = self.a[i] + self.b[i];
                }
            }
            Kernel::Triad =>
            {
                #[offload]
                for i in 0..len {
                    self.a[i] = self.b[i] + self.scalar * self.c[i];
                }
            }
            Kernel::Dot => {
                let mut sum = T::zero();
                #[offload(reduce(+: sum))]
                for i in 0..len {
                    sum = sum + self.a[i] * self.b[i];
                }
                self.dot = sum;
            }
        }
    }

    /// Checks every element against `rounds` rounds on scalars, to BabelStream's tolerances, and returns the
    /// dot product.
    #[offload]
    pub fn verify(&self, rounds: usize) -> T {
        let [mut a, mut b, mut c, scalar] = start::<T>();
        for _ in 0..rounds {
            b = scalar * a;
            c = a + b;
            a = b + scalar * c;
        }
        let mut error = T::zero();
        #[offload(reduce(+: error))]
        for i in 0..self.a.len() {
            error = error + ((self.a[i] - a).abs() / a + (self.b[i] - b).abs() / b + (self.c[i] - c).abs() / c);
        }
        assert!(error <= T::epsilon() * real(100.0), "the arrays are wrong after {rounds} rounds");
        let dot = a * b * real(self.a.len() as f64);
        assert!((self.dot - dot).abs() <= dot * T::epsilon() * real(1e7), "the dot product is wrong");
        self.dot
    }
}

fn start<T: Float>() -> [T; 4] {
    [0.1, 0.2, 0.0, 0.4].map(real)
}

fn real<T: Float>(value: f64) -> T {
    T::from(value).expect("every float type has a nearest value")
}
