//! The forms in which a checkpoint's tensors are stored beside a graph.

use super::proto::{FLOAT, INT8, UINT8};
use super::{mixing, six_bits};

/// The largest magnitude of a quantised number.
pub(super) const LEVELS: f32 = 127.0;
/// It is part of each quantised tensor's name. Raise it when `encode` changes, so that graphs are built anew.
const ENCODING: u32 = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Floats,
    /// A matrix with each row divided by its scale and rounded, for looking rows up.
    Rows,
    /// The same, transposed, for multiplying.
    Columns,
    /// The scale of each row of a matrix.
    Scales,
    /// A matrix in [`six_bits`], for looking rows up.
    NarrowRows,
    /// The scale of each of those rows.
    NarrowScales,
    /// The columns of a matrix after [`mixing`].
    MixedColumns,
    /// The scales of such a matrix.
    MixedScales,
}

impl Form {
    /// What the graph calls this form of a tensor.
    pub fn name_of(self, tensor: &str) -> String {
        if self == Self::Floats { tensor.to_owned() } else { format!("{tensor}/{self:?}/{ENCODING}") }
    }

    /// Its ONNX type, and the bytes of one element.
    pub fn element(self) -> (i32, usize) {
        match self {
            Self::Floats | Self::Scales | Self::NarrowScales | Self::MixedScales => (FLOAT, size_of::<f32>()),
            Self::Rows | Self::Columns | Self::MixedColumns => (INT8, 1),
            Self::NarrowRows => (UINT8, 1),
        }
    }

    pub fn shape(self, stored: &[usize]) -> Vec<usize> {
        match self {
            Self::Floats | Self::Rows => stored.to_vec(),
            Self::Columns | Self::MixedColumns => stored.iter().rev().copied().collect(),
            Self::Scales | Self::NarrowScales | Self::MixedScales => stored.iter().take(1).copied().collect(),
            Self::NarrowRows => {
                let mut shape = stored.to_vec();
                if let Some(width) = shape.last_mut() {
                    *width = six_bits::row_bytes(*width);
                }
                shape
            }
        }
    }

    /// Its bytes, from the little-endian floats of a tensor whose last axis has this width.
    pub fn encode(self, floats: Vec<u8>, width: usize) -> Vec<u8> {
        let rows = floats.as_chunks::<4>().0.chunks(width.max(1));
        let (height, mut bytes) = (rows.len(), Vec::new());
        let (row_step, column_step) = match self {
            Self::Floats => return floats,
            Self::Scales => return rows.flat_map(|row| scale(row).to_le_bytes()).collect(),
            Self::NarrowScales => return rows.flat_map(|row| six_bits::scale(row).to_le_bytes()).collect(),
            Self::NarrowRows => return rows.flat_map(six_bits::encode).collect(),
            Self::MixedColumns => return Self::Columns.encode(mixing::mix_weights(&floats), width),
            Self::MixedScales => return Self::Scales.encode(mixing::mix_weights(&floats), width),
            Self::Rows => (width, 1),
            Self::Columns => (1, height),
        };
        bytes.resize(height * width, 0);
        for (number, row) in rows.enumerate() {
            let scale = scale(row);
            for (column, &value) in row.iter().enumerate() {
                let level = (f32::from_le_bytes(value) / scale).round() as i8;
                bytes[number * row_step + column * column_step] = level.cast_unsigned();
            }
        }
        bytes
    }
}

/// The step between the levels of one row of weights.
///
/// Without VNNI, x86 adds the products of two neighbouring weights in 16 bits, and a larger sum saturates.
/// The runtime's safe way around that takes 1.7 times as long. So the step is wide enough that no two
/// neighbours add up to more than 128 levels, which activations of up to 255 cannot take past 16 bits.
fn scale(row: &[[u8; 4]]) -> f32 {
    let mut largest = 0.0_f32;
    for neighbours in row.chunks(2) {
        let values = neighbours.iter().map(|&value| f32::from_le_bytes(value));
        let sum: f32 = values.clone().sum();
        largest = values.chain([sum]).map(f32::abs).fold(largest, f32::max);
    }
    (largest / LEVELS).max(f32::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_neighbours_can_overflow_sixteen_bits() {
        let row = [1.0_f32, 0.9, -1.0, -1.0, 1.2, -1.2, 0.5, 1.5, -0.7];
        let floats = row.iter().flat_map(|value| value.to_le_bytes()).collect();
        let levels = Form::Columns.encode(floats, row.len());
        let levels: Vec<i32> = levels.into_iter().map(|level| level.cast_signed().into()).collect();
        assert_eq!(levels, [64, 57, -64, -64, 76, -76, 32, 95, -44]);
        for neighbours in levels.chunks(2) {
            assert!(i16::try_from(255 * neighbours.iter().sum::<i32>()).is_ok());
        }
    }
}
