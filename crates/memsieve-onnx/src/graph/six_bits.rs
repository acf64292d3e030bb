//! Stores a vocabulary's embeddings in six bits each, since those tables are a third of the models' size.
//!
//! A table that is only looked up is rounded once, which adds less noise than one layer's activations do.
//!
//! A row is cut into quarters. Each value of the first three has the high six bits of one byte. The low two
//! bits of three such bytes, one from each of those quarters, make a value of the last quarter.

use super::builder::Value;

/// Levels run from 0 to 63, and this one would stand for zero.
const MIDDLE: f32 = 31.5;

/// Whether rows of this width can be stored so.
pub(super) fn fits(width: usize) -> bool {
    width.is_multiple_of(4)
}

pub(super) fn row_bytes(width: usize) -> usize {
    width / 4 * 3
}

/// The step between the levels of one row of little-endian floats.
pub(super) fn scale(row: &[[u8; 4]]) -> f32 {
    let largest = row.iter().map(|&value| f32::from_le_bytes(value).abs()).fold(0.0, f32::max);
    (largest / MIDDLE).max(f32::MIN_POSITIVE)
}

pub(super) fn encode(row: &[[u8; 4]]) -> Vec<u8> {
    let scale = scale(row);
    let level = |&value: &[u8; 4]| (f32::from_le_bytes(value) / scale + MIDDLE).round() as u8;
    let levels: Vec<u8> = row.iter().map(level).collect();
    let (first_three, last) = levels.split_at(row_bytes(row.len()));
    let mut bytes = Vec::new();
    for (quarter, shift) in first_three.chunks(last.len().max(1)).zip([4, 2, 0]) {
        bytes.extend(quarter.iter().zip(last).map(|(own, of_last)| (own << 2) | ((of_last >> shift) & 3)));
    }
    bytes
}

/// The rows of this width, in steps of their scales. `bytes` has their bytes as floats.
pub(super) fn decode(bytes: Value<'_>, width: usize) -> Value<'_> {
    let first_three = (bytes * 0.25).map("Floor");
    let low_bits = bytes - first_three * 4.0;
    let length = width as i64 / 4;
    let of_quarter = |number: i64| low_bits.slice(number * length, (number + 1) * length);
    let last = of_quarter(0) * 16.0 + of_quarter(1) * 4.0 + of_quarter(2);
    bytes.graph.concat(&[first_three, last], -1) - MIDDLE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_quarter_is_spread_over_the_low_bits_of_the_others() {
        let levels = [0.0_f32, 63.0, 1.0, 2.0, 31.0, 32.0, 0b10_01_11 as f32, 0b00_11_01 as f32];
        let row = levels.map(|level| (0.5 * (level - MIDDLE)).to_le_bytes());
        assert_eq!(scale(&row), 0.5);
        assert_eq!(
            encode(&row),
            [0b10, 63 << 2, (1 << 2) | 0b01, (2 << 2) | 0b11, (31 << 2) | 0b11, (32 << 2) | 1]
        );
    }
}
