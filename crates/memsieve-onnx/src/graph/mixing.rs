//! Mixes neighbouring features before they are rounded to eight bits.
//!
//! A language model has a few features that are far larger than the rest. They set a token's scale, and leave
//! the others few levels. A Hadamard matrix spreads each over its block. The weights are mixed in the same way,
//! which leaves the product as it was. For `directive`'s second reader, that more than halves the error.

use super::builder::Value;

/// Larger blocks cost more time, and gain little.
const BLOCK: usize = 16;

/// Whether this many features can be mixed.
pub(super) fn fits(width: usize) -> bool {
    width.is_multiple_of(BLOCK)
}

/// An element of the symmetric Hadamard matrix, scaled so that the matrix is its own inverse.
fn hadamard(row: usize, column: usize) -> f32 {
    let sign = if (row & column).count_ones().is_multiple_of(2) { 1.0 } else { -1.0 };
    sign / (BLOCK as f32).sqrt()
}

pub(super) fn mix_activations(x: Value<'_>) -> Value<'_> {
    let matrix = x.graph.square_matrix(BLOCK, hadamard);
    x.reshape(&[0, -1, BLOCK as i64]).matmul(matrix).reshape(&[0, -1])
}

/// Takes and gives little-endian floats.
pub(super) fn mix_weights(floats: &[u8]) -> Vec<u8> {
    let mut mixed = Vec::with_capacity(floats.len());
    for block in floats.as_chunks::<4>().0.as_chunks::<BLOCK>().0 {
        // Halving and pairing takes a quarter of the steps of a product with the matrix.
        let mut values = block.map(f32::from_le_bytes);
        for distance in (0..BLOCK.ilog2()).map(|step| 1 << step) {
            for low in (0..BLOCK).filter(|at| at & distance == 0) {
                let high = values[low + distance];
                values[low + distance] = values[low] - high;
                values[low] += high;
            }
        }
        mixed.extend_from_slice(values.map(|value| (value * hadamard(0, 0)).to_le_bytes()).as_flattened());
    }
    mixed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_are_mixed_with_the_matrix_of_the_activations_which_is_its_own_inverse() {
        for row in 0..BLOCK {
            let unit = Vec::from_iter((0..BLOCK).flat_map(|at| f32::from(at == row).to_le_bytes()));
            let mixed = mix_weights(&unit);
            assert_eq!(mixed, Vec::from_iter((0..BLOCK).flat_map(|at| hadamard(row, at).to_le_bytes())));
            assert_eq!(mix_weights(&mixed), unit);
        }
    }
}
