//! Headers of nests with two to five levels, whose flat indices take the axes in different orders.

use fastrand::Rng;

use crate::types::pick;

/// The opening of a nest.
pub struct Nest {
    /// Defines the extents, and `rows` and `cols`, whose product is that of the extents.
    pub extents: String,
    /// A template that opens the loops, and gives each iteration its own `i` and its own `j` below that product.
    pub header: String,
}

/// The position of the iteration in a dense array whose axes are in a random order, and now and then backwards.
fn flat_index(rng: &mut Rng, rank: usize) -> String {
    let mut axes: Vec<usize> = (0..rank).collect();
    if rng.u8(..4) > 0 {
        rng.shuffle(&mut axes);
    }
    let mut position = |axis| if rng.u8(..12) == 0 { format!("(e{axis} - 1 - k{axis})") } else { format!("k{axis}") };
    axes[1..].iter().fold(position(axes[0]), |outer, &axis| format!("({outer}) * e{axis} + {}", position(axis)))
}

pub fn generate(rng: &mut Rng) -> Nest {
    let rank = *pick(rng, &[2, 2, 2, 3, 3, 3, 4, 4, 5]);
    let names: Vec<String> = (0..rank).map(|axis| format!("e{axis}")).collect();
    let mut header = String::new();
    for axis in 0..rank {
        let range = match rng.u8(..24) {
            0 | 1 => format!("1..e{axis}"),
            2 => format!("1..e{axis}.max(1) - 1"),
            3 => format!("(0..e{axis}).rev()"),
            4 => format!("(0..e{axis}).step_by(2)"),
            5 if axis > 0 => format!("k{}..e{axis}", axis - 1),
            _ => format!("0..e{axis}"),
        };
        let label = if axis + 1 == rank { "'items: " } else { "" };
        header += &format!("{label}for k{axis} in {range} {{ ");
    }
    header += &format!("let i = {}; let j = {};", flat_index(rng, rank), flat_index(rng, rank));
    let extents =
        format!("let [{}] = inputs.extents();\nlet (rows, cols) = (e0, {});", names.join(", "), names[1..].join(" * "));
    Nest { extents, header }
}
