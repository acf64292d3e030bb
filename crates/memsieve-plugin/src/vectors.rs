//! Serde support for a matrix as one run of bytes, which is far quicker than a list of numbers.
//!
//! Use it in a baseline as `#[serde(with = "memsieve_plugin::vectors")]`.

use ndarray::Array2;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_bytes::ByteBuf;

/// Writes the shape, then the rows as little-endian floats.
pub fn serialize<S: Serializer>(matrix: &Array2<f32>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut bytes = Vec::with_capacity(matrix.len() * size_of::<f32>());
    for value in matrix {
        bytes.extend(value.to_le_bytes());
    }
    (matrix.dim(), ByteBuf::from(bytes)).serialize(serializer)
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Array2<f32>, D::Error> {
    let (shape, bytes) = <((usize, usize), ByteBuf)>::deserialize(deserializer)?;
    let (floats, _remainder) = bytes.as_chunks();
    let values = floats.iter().copied().map(f32::from_le_bytes).collect();
    Array2::from_shape_vec(shape, values).map_err(de::Error::custom)
}
