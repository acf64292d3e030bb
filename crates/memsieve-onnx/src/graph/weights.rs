//! The forms in which a checkpoint's tensors are stored beside a graph.

use super::proto::{FLOAT, INT8};

/// The largest magnitude of a quantised number.
pub(super) const LEVELS: f32 = 127.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Floats,
    /// A matrix with each row divided by its scale and rounded, for looking rows up.
    Rows,
    /// The same, transposed, for multiplying.
    Columns,
    /// The scale of each row of a matrix.
    Scales,
}

impl Form {
    /// What the graph calls this form of a tensor.
    pub fn name_of(self, tensor: &str) -> String {
        if self == Self::Floats { tensor.to_owned() } else { format!("{tensor}/{self:?}") }
    }

    /// Its ONNX type, and the bytes of one element.
    pub fn element(self) -> (i32, usize) {
        match self {
            Self::Floats | Self::Scales => (FLOAT, size_of::<f32>()),
            Self::Rows | Self::Columns => (INT8, 1),
        }
    }

    pub fn shape(self, stored: &[usize]) -> Vec<usize> {
        match self {
            Self::Floats | Self::Rows => stored.to_vec(),
            Self::Columns => stored.iter().rev().copied().collect(),
            Self::Scales => stored.iter().take(1).copied().collect(),
        }
    }

    /// Its bytes, from the little-endian floats of a tensor whose last axis has this width.
    pub fn encode(self, floats: Vec<u8>, width: usize) -> Vec<u8> {
        let rows = floats.as_chunks::<4>().0.chunks(width.max(1));
        let scale = |row: &[[u8; 4]]| {
            let largest = row.iter().map(|&value| f32::from_le_bytes(value).abs()).fold(0.0, f32::max);
            (largest / LEVELS).max(f32::MIN_POSITIVE)
        };
        let (height, mut bytes) = (rows.len(), Vec::new());
        let (row_step, column_step) = match self {
            Self::Floats => return floats,
            Self::Scales => return rows.flat_map(|row| scale(row).to_le_bytes()).collect(),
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
