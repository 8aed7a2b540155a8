//! A fitted model's variables, features and predictors, from their Python records.

use cirus_core::predict::{self, CalendarPart, Feature, Layer, Member, Network, Node, Operation, Predictor, Variable};
use cirus_core::{Rows, ensure};
use numpy::{PyArrayMethods, PyReadonlyArray1, PyReadonlyArray2, PyReadwriteArray2, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::runner::{Runner, to_exception};

type Encoded<'py> = (PyReadonlyArray2<'py, f64>, PyReadonlyArray2<'py, i32>);
type VariableRecord<'py> = (String, u32, u32, PyReadonlyArray1<'py, f64>);
type FeatureRecord<'py> = (String, u32, PyReadonlyArray1<'py, f64>);
type MemberRecord<'py> = (Vec<FeatureRecord<'py>>, PredictorRecord<'py>, Vec<usize>, f64);

#[derive(FromPyObject)]
enum PredictorRecord<'py> {
    Network {
        layers: Vec<PyReadonlyArray2<'py, f32>>,
    },
    Trees {
        features: PyReadonlyArray1<'py, u32>,
        thresholds: PyReadonlyArray1<'py, f32>,
        missing_goes_right: PyReadonlyArray1<'py, u8>,
        children: PyReadonlyArray2<'py, i32>,
        roots: PyReadonlyArray1<'py, i32>,
        leaves: PyReadonlyArray2<'py, f32>,
        floors: PyReadonlyArray1<'py, f32>,
    },
}

fn rows<'a>((numbers, codes): &'a Encoded) -> PyResult<Rows<'a>> {
    ensure(numbers.is_c_contiguous() && codes.is_c_contiguous(), "rows must be stored row by row")
        .map_err(to_exception)?;
    let widths = [numbers.shape()[1], codes.shape()[1]];
    Rows::new(numbers.shape()[0], numbers.as_slice()?, codes.as_slice()?, widths).map_err(to_exception)
}

fn variables(records: &[VariableRecord]) -> PyResult<predict::Variables> {
    predict::Variables::new(records.iter().map(variable).collect::<PyResult<_>>()?).map_err(to_exception)
}

fn variable((kind, first, second, values): &VariableRecord) -> PyResult<Variable> {
    let (column, both, values) = (*first as usize, [*first as usize, *second as usize], values.as_slice()?);
    let pair = |operation| Variable::Pair { columns: both, operation, edges: values.to_vec() };
    Ok(match (kind.as_str(), values) {
        ("number", _) => Variable::Number { column, edges: values.to_vec() },
        ("difference", _) => pair(Operation::Difference),
        ("sum", _) => pair(Operation::Sum),
        ("ratio", _) => pair(Operation::Ratio),
        ("product", _) => pair(Operation::Product),
        ("category", []) => Variable::Category { column, n_levels: *second },
        ("hour", &[scale, origin]) => Variable::Calendar { column, part: CalendarPart::Hour, scale, origin },
        ("weekday", &[scale, origin]) => Variable::Calendar { column, part: CalendarPart::Weekday, scale, origin },
        ("month", &[scale, origin]) => Variable::Calendar { column, part: CalendarPart::Month, scale, origin },
        ("cross", _) => Variable::Cross { variables: both, cells: values.iter().map(|&cell| cell as u64).collect() },
        _ => return Err(PyValueError::new_err(format!("a variable of the kind {kind:?} is not known"))),
    })
}

fn feature((form, variable, values): &FeatureRecord) -> PyResult<Feature> {
    let variable = *variable as usize;
    Ok(match (form.as_str(), values.as_slice()?) {
        ("lookup", table) => Feature::Lookup { variable, table: table.iter().map(|&x| x as f32).collect() },
        ("indicator", &[slot]) => Feature::Indicator { variable, slot: slot as u32 },
        ("scaled" | "squashed", &[centre, spread, fill]) => {
            Feature::Scaled { variable, centre, spread, fill: fill as f32, squashed: form == "squashed" }
        }
        _ => return Err(PyValueError::new_err(format!("a feature of the form {form:?} is not known"))),
    })
}

fn features(records: &[FeatureRecord]) -> PyResult<Vec<Feature>> {
    records.iter().map(feature).collect()
}

/// A copy, row by row.
fn cells<T: numpy::Element + Copy>(matrix: &PyReadonlyArray2<T>) -> PyResult<Vec<T>> {
    ensure(matrix.is_c_contiguous(), "a matrix must be stored row by row").map_err(to_exception)?;
    Ok(matrix.as_slice()?.to_vec())
}

fn predictor(record: &PredictorRecord, n_outputs: usize) -> PyResult<Predictor> {
    let predictor = match record {
        PredictorRecord::Network { layers } => {
            let layer =
                |weights: &PyReadonlyArray2<f32>| Ok(Layer { weights: cells(weights)?, n_units: weights.shape()[1] });
            Network::new(layers.iter().map(layer).collect::<PyResult<_>>()?).map(Predictor::Network)
        }
        PredictorRecord::Trees { features, thresholds, missing_goes_right, children, roots, leaves, floors } => {
            let (features, thresholds) = (features.as_slice()?, thresholds.as_slice()?);
            let (missing, children) = (missing_goes_right.as_slice()?, cells(children)?);
            let lengths = [thresholds.len(), missing.len(), children.len() / 2];
            ensure(lengths == [features.len(); 3], "a tree's arrays differ in length").map_err(to_exception)?;
            let nodes = (0..features.len()).map(|at| Node {
                feature: features[at],
                threshold: thresholds[at],
                missing_goes_right: missing[at] != 0,
                children: [children[2 * at], children[2 * at + 1]],
            });
            let leaves = (cells(leaves)?, leaves.shape()[1]);
            predict::Trees::new(nodes.collect(), roots.to_vec()?, leaves, n_outputs, floors.to_vec()?)
                .map(Predictor::Trees)
        }
    };
    predictor.map_err(to_exception)
}

#[pyclass(frozen, module = "cirus._core")]
pub struct Blend(predict::Blend);

#[pymethods]
impl Blend {
    #[new]
    fn new(variables: Vec<VariableRecord>, members: Vec<MemberRecord>, n_classes: usize) -> PyResult<Self> {
        let member = |(inputs, record, classes, weight): MemberRecord| {
            Member::new(features(&inputs)?, predictor(&record, classes.len())?, classes, weight).map_err(to_exception)
        };
        let members = members.into_iter().map(member).collect::<PyResult<_>>()?;
        predict::Blend::new(self::variables(&variables)?, members, n_classes).map(Self).map_err(to_exception)
    }

    /// How many members take whole blocks through their trees with vector instructions.
    fn n_vectorised(&self) -> usize {
        self.0.n_vectorised()
    }

    fn add_logits(&self, py: Python, rows: Encoded, mut out: PyReadwriteArray2<f64>, runner: &Runner) -> PyResult<()> {
        let (rows, out) = (self::rows(&rows)?, out.as_slice_mut()?);
        runner.run(py, |job| self.0.add_logits(rows, out, job))
    }
}

#[pyfunction]
pub fn fill_features(
    py: Python,
    variables: Vec<VariableRecord>,
    features: Vec<FeatureRecord>,
    rows: Encoded,
    mut out: PyReadwriteArray2<f32>,
    runner: &Runner,
) -> PyResult<()> {
    let (variables, features) = (self::variables(&variables)?, self::features(&features)?);
    let (rows, out) = (self::rows(&rows)?, out.as_slice_mut()?);
    runner.run(py, |job| predict::matrix(&variables, &features, rows, out, job))
}

#[pyfunction]
pub fn fill_slots(
    py: Python,
    variables: Vec<VariableRecord>,
    rows: Encoded,
    mut out: PyReadwriteArray2<u32>,
    runner: &Runner,
) -> PyResult<()> {
    let (variables, rows, out) = (self::variables(&variables)?, self::rows(&rows)?, out.as_slice_mut()?);
    runner.run(py, |job| predict::slots(&variables, rows, out, job))
}
