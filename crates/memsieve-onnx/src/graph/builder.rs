//! Writes an ONNX graph as ordinary arithmetic on [`Value`]s.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Add, Div, Mul, Sub};

use super::proto::{self, Attribute, FLOAT, INT64, UINT8, ValueInfo};
use super::weights::{Form, LEVELS};
use super::{mixing, six_bits};
use crate::Precision;

/// The domain of ONNX Runtime's own operators.
pub(super) const MICROSOFT: &str = "com.microsoft";

pub(crate) struct Graph {
    precision: Precision,
    pub(super) proto: RefCell<proto::Graph>,
    /// The checkpoint's tensors that it uses.
    pub(super) weights: RefCell<Vec<(String, Form)>>,
    /// For a value that has been quantised, its bytes and each row's largest magnitude.
    quantised: RefCell<BTreeMap<usize, [usize; 2]>>,
    /// For a value that has been mixed, the result.
    mixed: RefCell<BTreeMap<usize, usize>>,
    names: RefCell<Vec<String>>,
}

/// A tensor in a graph.
#[derive(Clone, Copy)]
pub(crate) struct Value<'g> {
    pub graph: &'g Graph,
    index: usize,
}

impl Graph {
    pub fn new(precision: Precision) -> Self {
        let (proto, weights, quantised, mixed, names) = Default::default();
        Self { precision, proto, weights, quantised, mixed, names }
    }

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
        self.stored(name, Form::Floats)
    }

    fn stored(&self, name: &str, form: Form) -> Value<'_> {
        let (mut weights, wanted) = (self.weights.borrow_mut(), (name.to_owned(), form));
        if !weights.contains(&wanted) {
            weights.push(wanted);
        }
        self.named(Some(&form.name_of(name)))
    }

    /// Some rows of one of the checkpoint's tables.
    pub fn lookup<'g>(&'g self, table: &str, indices: Value<'g>) -> Value<'g> {
        if self.precision == Precision::Fp32 {
            return self.weight(table).rows(indices);
        }
        self.levels(table, Form::Rows, indices) * self.scales(table, Form::Scales, indices)
    }

    /// The same for a vocabulary's table of this width, which nothing is multiplied with.
    pub fn lookup_words<'g>(&'g self, table: &str, width: usize, ids: Value<'g>) -> Value<'g> {
        if self.precision == Precision::Fp32 || !six_bits::fits(width) {
            return self.lookup(table, ids);
        }
        let levels = six_bits::decode(self.levels(table, Form::NarrowRows, ids), width);
        levels * self.scales(table, Form::NarrowScales, ids)
    }

    fn levels<'g>(&'g self, table: &str, form: Form, indices: Value<'g>) -> Value<'g> {
        self.stored(table, form).rows(indices).apply("Cast", &[], [Attribute::int("to", FLOAT.into())])
    }

    fn scales<'g>(&'g self, table: &str, form: Form, indices: Value<'g>) -> Value<'g> {
        self.stored(table, form).rows(indices).reshape(&[-1, 1])
    }

    /// The byte that stands for 0 in quantised activations.
    fn zero_level(&self) -> Value<'_> {
        self.constant(proto::Tensor { data_type: UINT8, int32_data: vec![128], ..Default::default() })
    }

    fn constant(&self, tensor: proto::Tensor) -> Value<'_> {
        let value = self.named(None);
        self.proto.borrow_mut().initializer.push(proto::Tensor { name: value.name(), ..tensor });
        value
    }

    pub fn scalar(&self, number: f32) -> Value<'_> {
        self.constant(proto::Tensor { data_type: FLOAT, float_data: vec![number], ..Default::default() })
    }

    /// `element` takes a row and a column.
    pub fn square_matrix(&self, size: usize, element: fn(usize, usize) -> f32) -> Value<'_> {
        self.constant(proto::Tensor {
            dims: vec![size as i64; 2],
            data_type: FLOAT,
            float_data: (0..size * size).map(|at| element(at / size, at % size)).collect(),
            ..Default::default()
        })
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

    /// `op` is a standard operator, or `domain:operator`.
    fn node(
        &self,
        op: &str,
        inputs: &[Value<'_>],
        attribute: Vec<Attribute>,
        name: Option<&str>,
    ) -> Value<'_> {
        let result = self.named(name);
        let (input, output) = (inputs.iter().map(|value| value.name()).collect(), vec![result.name()]);
        let (domain, op_type) = op.split_once(':').unwrap_or(("", op));
        let (domain, op_type) = (domain.to_owned(), op_type.to_owned());
        self.proto.borrow_mut().node.push(proto::Node { input, output, op_type, attribute, domain });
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

    /// `x·Wᵀ` for a matrix `x`, where `weight` names a `W` in PyTorch's layout.
    pub fn times(self, weight: &str) -> Self {
        let g = self.graph;
        if g.precision == Precision::Fp32 {
            return self.apply("Gemm", &[g.weight(weight)], [Attribute::int("transB", 1)]);
        }
        self.times_in_bytes(g.stored(weight, Form::Columns), g.stored(weight, Form::Scales))
    }

    /// The same for an `x` of this width, with less rounding error and in a little more time. See [`mixing`].
    pub fn times_precisely(self, weight: &str, width: usize) -> Self {
        let graph = self.graph;
        if graph.precision == Precision::Fp32 || !mixing::fits(width) {
            return self.times(weight);
        }
        let mix = || mixing::mix_activations(self).index;
        let index = *graph.mixed.borrow_mut().entry(self.index).or_insert_with(mix);
        let mixed = Self { graph, index };
        mixed
            .times_in_bytes(graph.stored(weight, Form::MixedColumns), graph.stored(weight, Form::MixedScales))
    }

    fn times_in_bytes(self, columns: Self, scales: Self) -> Self {
        let [levels, largest] = self.quantised();
        let operands = [columns, self.graph.scalar(LEVELS.recip()), scales, self.graph.zero_level()];
        levels.apply(&format!("{MICROSOFT}:MatMulIntegerToFloat"), &operands, []) * largest
    }

    /// Each row has a scale of its own. With one for the whole input, as the runtime's dynamic
    /// quantisation has, one extreme token would blur all others, even those of another text in the pass.
    fn quantised(self) -> [Self; 2] {
        let graph = self.graph;
        let known = graph.quantised.borrow().get(&self.index).copied();
        let indices = known.unwrap_or_else(|| self.quantise(self.map("Abs").max()));
        indices.map(|index| Self { graph, index })
    }

    /// A row of zeros gets meaningless levels, which its `largest` of 0 cancels in the product.
    fn quantise(self, largest: Self) -> [usize; 2] {
        let g = self.graph;
        let levels = (self * largest.map("Reciprocal")).apply(
            "QuantizeLinear",
            &[g.scalar(LEVELS.recip()), g.zero_level()],
            [],
        );
        *g.quantised.borrow_mut().entry(self.index).or_insert([levels.index, largest.index])
    }

    /// The maximum over the last axis, which stays with size one.
    fn max(self) -> Self {
        self.apply("ReduceMax", &[], [Attribute::ints("axes", &[-1])])
    }

    /// `gelu(x + bias)`, in one pass.
    pub fn gelu_of_sum(self, bias: Self) -> Self {
        /// GELU is never below the negative of this, which saves taking the magnitudes of a layer's widest tensor.
        const DEEPEST_DIP: f32 = 0.17;
        let activated = self.apply(&format!("{MICROSOFT}:BiasGelu"), &[bias], []);
        if self.graph.precision == Precision::Int8 {
            activated.quantise(activated.max().apply("Max", &[self.graph.scalar(DEEPEST_DIP)], []));
        }
        activated
    }

    /// Over the last axis. The runtime's `SkipLayerNormalization` takes several times as long as this and two sums.
    pub fn layer_norm(self, gain: Self, bias: Self, epsilon: f32) -> Self {
        self.apply("LayerNormalization", &[gain, bias], [Attribute::float("epsilon", epsilon)])
    }

    /// Over the last axis. The standard operator is newer than the oldest runtime that we support.
    pub fn rms_norm(self, gain: Self, epsilon: f32) -> Self {
        self.apply("SimplifiedLayerNormalization", &[gain], [Attribute::float("epsilon", epsilon)])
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
