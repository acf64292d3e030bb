//! Writes an ONNX graph as ordinary arithmetic on [`Value`]s.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use super::proto::{self, Attribute, FLOAT, INT64, ValueInfo};

#[derive(Default)]
pub(crate) struct Graph {
    pub(super) proto: RefCell<proto::Graph>,
    /// The checkpoint's tensors that it uses.
    pub(super) weights: RefCell<Vec<String>>,
    names: RefCell<Vec<String>>,
}

/// A tensor in a graph.
#[derive(Clone, Copy)]
pub(crate) struct Value<'g> {
    pub graph: &'g Graph,
    index: usize,
}

impl Graph {
    fn named(&self, name: Option<&str>) -> Value<'_> {
        let mut names = self.names.borrow_mut();
        let index = names.len();
        names.push(name.map_or_else(|| format!("v{index}"), String::from));
        Value { graph: self, index }
    }

    pub fn input(&self, name: &str) -> Value<'_> {
        self.proto.borrow_mut().input.push(ValueInfo::new(name, FLOAT));
        self.named(Some(name))
    }

    pub fn index_input(&self, name: &str) -> Value<'_> {
        self.proto.borrow_mut().input.push(ValueInfo::new(name, INT64));
        self.named(Some(name))
    }

    pub fn output(&self, name: &str, value: Value<'_>) {
        self.node("Identity", &[value], Vec::new(), Some(name));
        self.proto.borrow_mut().output.push(ValueInfo::new(name, FLOAT));
    }

    /// A tensor of the checkpoint.
    pub fn weight(&self, name: &str) -> Value<'_> {
        let mut weights = self.weights.borrow_mut();
        if !weights.iter().any(|known| known == name) {
            weights.push(name.to_owned());
        }
        self.named(Some(name))
    }

    fn constant(&self, tensor: proto::Tensor) -> Value<'_> {
        let value = self.named(None);
        self.proto.borrow_mut().initializer.push(proto::Tensor { name: value.name(), ..tensor });
        value
    }

    pub fn scalar(&self, number: f32) -> Value<'_> {
        self.constant(proto::Tensor { data_type: FLOAT, float_data: vec![number], ..Default::default() })
    }

    fn ints(&self, numbers: &[i64]) -> Value<'_> {
        let dims = vec![numbers.len() as i64];
        self.constant(proto::Tensor {
            dims,
            data_type: INT64,
            int64_data: numbers.to_vec(),
            ..Default::default()
        })
    }

    pub fn concat<'g>(&'g self, parts: &[Value<'g>], axis: i64) -> Value<'g> {
        self.node("Concat", parts, vec![Attribute::int("axis", axis)], None)
    }

    fn node(
        &self,
        op: &str,
        inputs: &[Value<'_>],
        attribute: Vec<Attribute>,
        name: Option<&str>,
    ) -> Value<'_> {
        let result = self.named(name);
        let (input, output) = (inputs.iter().map(|value| value.name()).collect(), vec![result.name()]);
        self.proto.borrow_mut().node.push(proto::Node { input, output, op_type: op.to_owned(), attribute });
        result
    }
}

impl<'g> Value<'g> {
    fn name(self) -> String {
        self.graph.names.borrow()[self.index].clone()
    }

    fn apply(self, op: &str, others: &[Self], attributes: impl Into<Vec<Attribute>>) -> Self {
        self.graph.node(op, &[&[self], others].concat(), attributes.into(), None)
    }

    /// An operator with one input and no attributes, such as `Sqrt`, or `Softmax` over the last axis.
    pub fn map(self, op: &str) -> Self {
        self.apply(op, &[], [])
    }

    pub fn matmul(self, other: Self) -> Self {
        self.apply("MatMul", &[other], [])
    }

    /// `x·Wᵀ + b` for a matrix `x`, with `W` in PyTorch's layout.
    pub fn linear(self, weight: Self, bias: Option<Self>) -> Self {
        self.apply(
            "Gemm",
            &[weight].into_iter().chain(bias).collect::<Vec<_>>(),
            [Attribute::int("transB", 1)],
        )
    }

    pub fn rows(self, indices: Self) -> Self {
        self.apply("Gather", &[indices], [])
    }

    /// A 0 keeps the size of that axis, and a -1 takes what is left.
    pub fn reshape(self, shape: &[i64]) -> Self {
        self.apply("Reshape", &[self.graph.ints(shape)], [])
    }

    pub fn transpose(self, axes: &[i64]) -> Self {
        self.apply("Transpose", &[], [Attribute::ints("perm", axes)])
    }

    /// A range of the last axis.
    pub fn slice(self, start: i64, end: i64) -> Self {
        self.apply("Slice", &[start, end, -1].map(|number| self.graph.ints(&[number])), [])
    }

    /// The sum over an axis, which stays with size one.
    pub fn sum(self, axis: i64) -> Self {
        self.apply("ReduceSum", &[self.graph.ints(&[axis])], [])
    }

    /// The mean over the last axis, which stays with size one.
    pub fn mean(self) -> Self {
        self.apply("ReduceMean", &[], [Attribute::ints("axes", &[-1])])
    }

    /// The same value, but not before `other` has been computed.
    pub fn after(self, other: Self) -> Self {
        self + other.apply("ReduceMax", &[], [Attribute::int("keepdims", 0)]) * 0.0
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Value<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.apply(stringify!($trait), &[other], [])
            }
        }

        impl $trait<f32> for Value<'_> {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.$method(self.graph.scalar(other))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
