//! Tensor contractions, by permutation and matrix products: cuBLAS on a GPU, the gemm crate on the CPU.

use std::borrow::Cow;
use std::fmt;

pub use offload_runtime::matmul::Scalar;
use offload_runtime::matmul::{Product, multiply};

use crate::Array;
use crate::ops::permute;

/// Why a contraction was not done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The specification is malformed, or does not fit the arrays.
    Specification(String),
    /// The device has no cuBLAS, has no room, or has failed.
    Device(crate::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Specification(message) => f.write_str(message),
            Self::Device(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

/// Contracts two arrays as `spec` says, in the notation of NumPy's `einsum`.
///
/// Each letter names an axis. One that is in both inputs is summed over, unless the output has it too; then each of
/// its values is a separate contraction. Every other letter is in one input and the output. An array is permuted only
/// if its axes are not already those of a matrix or of its transpose.
///
/// ```
/// use offload::{Array, blas};
///
/// let matrix = Array::from([1.0, 2.0, 3.0, 4.0]).reshape([2, 2]);
/// let product: Array<f64> = blas::contract("ij,j->i", &matrix, &Array::from([1.0, 10.0]))?;
/// assert_eq!(product.as_slice(), [21.0, 43.0]);
/// # Ok::<(), blas::Error>(())
/// ```
pub fn contract<T: Scalar, const A: usize, const B: usize, const C: usize>(
    spec: &str,
    a: &Array<T, A>,
    b: &Array<T, B>,
) -> Result<Array<T, C>, Error> {
    let refuse = |problem| Error::Specification(format!("cannot contract `{spec}`: {problem}"));
    let [first, second, output] = parse(spec, [A, B, C]).map_err(refuse)?;
    let (first, second) = (Operand { letters: &first, array: a }, Operand { letters: &second, array: b });
    for &letter in first.letters {
        if let (Some(m), Some(n)) = (first.extent(letter), second.extent(letter))
            && m != n
        {
            return Err(refuse(format!("`{letter}` has extent {m} in the first array and {n} in the second")));
        }
    }
    // The output's leading free axis should be a row of the product, so that it may need no permutation.
    let second_leads = output.iter().find(|letter| !second.letters.contains(letter) || !first.letters.contains(letter));
    let result = match second_leads.is_some_and(|letter| second.letters.contains(letter)) {
        true => by_matrices(second, first, &output),
        false => by_matrices(first, second, &output),
    };
    result.map_err(Error::Device)
}

/// The letters of the two inputs and of the output.
fn parse(spec: &str, ranks: [usize; 3]) -> Result<[Vec<char>; 3], String> {
    let terms = spec.split_once("->").and_then(|(inputs, output)| Some((inputs.split_once(',')?, output)));
    let ((first, second), output) = terms.ok_or("write two inputs and an output, as in `ij,jk->ik`")?;
    let terms = [first, second, output].map(|term| term.chars().filter(|c| !c.is_whitespace()).collect::<Vec<_>>());
    for ((letters, rank), name) in terms.iter().zip(ranks).zip(["the first array", "the second array", "the output"]) {
        for (at, letter) in letters.iter().enumerate() {
            if !letter.is_alphabetic() {
                return Err(format!("`{letter}` is not a letter"));
            }
            if letters[..at].contains(letter) {
                return Err(format!("`{letter}` names two axes of {name}"));
            }
            if terms.iter().filter(|term| term.contains(letter)).count() == 1 {
                return Err(format!("`{letter}` appears only in {name}"));
            }
        }
        if letters.len() != rank {
            return Err(format!("{name} has rank {rank}, but its letters are `{}`", String::from_iter(letters)));
        }
    }
    Ok(terms)
}

struct Operand<'a, T, const RANK: usize> {
    letters: &'a [char],
    array: &'a Array<T, RANK>,
}

impl<'a, T: Scalar, const RANK: usize> Operand<'a, T, RANK> {
    fn extent(&self, letter: char) -> Option<usize> {
        self.letters.iter().position(|&own| own == letter).map(|axis| self.array.shape()[axis])
    }

    /// The array as a batch of matrices, and whether they are transposed.
    fn matrices(&self, batch: &[char], rows: &[char], columns: &[char]) -> (Cow<'a, Array<T, RANK>>, bool) {
        let order = [batch, rows, columns].concat();
        if self.letters == order || self.letters == [batch, columns, rows].concat() {
            (Cow::Borrowed(self.array), self.letters != order)
        } else {
            (Cow::Owned(permute(self.array, axes(self.letters, &order))), false)
        }
    }
}

/// The permutation that puts axes named `from` in the order `to`.
fn axes<const RANK: usize>(from: &[char], to: &[char]) -> [usize; RANK] {
    std::array::from_fn(|axis| from.iter().position(|&letter| letter == to[axis]).expect("the letters are the same"))
}

fn by_matrices<T: Scalar, const A: usize, const B: usize, const C: usize>(
    a: Operand<T, A>,
    b: Operand<T, B>,
    output: &[char],
) -> crate::Result<Array<T, C>> {
    let kept = |in_a, in_b| -> Vec<char> {
        output.iter().copied().filter(|c| (a.letters.contains(c), b.letters.contains(c)) == (in_a, in_b)).collect()
    };
    let (batch, rows, columns) = (kept(true, true), kept(true, false), kept(false, true));
    let summed: Vec<char> = a.letters.iter().copied().filter(|letter| !output.contains(letter)).collect();
    let extent = |letter: &char| a.extent(*letter).or(b.extent(*letter)).expect("each letter is in an input");
    let size = |letters: &[char]| letters.iter().map(extent).product();

    let (left, a_transposed) = a.matrices(&batch, &rows, &summed);
    let (right, b_transposed) = b.matrices(&batch, &summed, &columns);
    let order = [&batch[..], &rows, &columns].concat();
    let mut result = Array::try_zeros(std::array::from_fn(|axis| extent(&order[axis])))?;
    let [count, rows, columns, depth] = [&batch, &rows, &columns, &summed].map(|letters| size(letters));
    multiply(Product { count, rows, columns, depth, a_transposed, b_transposed }, &left, &right, &mut result)?;
    drop((left, right));
    Ok(if order == output { result } else { permute(&result, axes(&order, output)) })
}
