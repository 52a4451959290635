//! Converts between Python's plain values and those of TOML, in which detectors, scenarios and chains are written.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList};
use toml::{Table, Value};

/// Python gives a bool, an int, a float, a str, or a list or dict of those.
pub struct PlainValue(pub Value);

impl FromPyObject<'_, '_> for PlainValue {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        from_python(&object).map(Self)
    }
}

fn from_python(object: &Bound<PyAny>) -> PyResult<Value> {
    if let Ok(dict) = object.cast::<PyDict>() {
        let entries = dict.iter().map(|(key, value)| Ok((key.extract::<String>()?, from_python(&value)?)));
        entries.collect::<PyResult<Table>>().map(Value::Table)
    } else if let Ok(list) = object.cast::<PyList>() {
        list.iter().map(|item| from_python(&item)).collect::<PyResult<_>>().map(Value::Array)
    } else if object.is_instance_of::<PyBool>() {
        object.extract().map(Value::Boolean)
    } else if object.is_instance_of::<PyInt>() {
        object.extract().map(Value::Integer)
    } else if object.is_instance_of::<PyFloat>() {
        object.extract().map(Value::Float)
    } else {
        object.extract().map(Value::String)
    }
}

pub fn to_python<'py>(python: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Boolean(flag) => flag.into_bound_py_any(python),
        Value::Integer(number) => number.into_bound_py_any(python),
        Value::Float(number) => number.into_bound_py_any(python),
        Value::String(text) => text.into_bound_py_any(python),
        Value::Datetime(time) => time.to_string().into_bound_py_any(python),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| to_python(python, item)).collect::<PyResult<_>>()?;
            items.into_bound_py_any(python)
        }
        Value::Table(table) => {
            let dict = PyDict::new(python);
            for (key, value) in table {
                dict.set_item(key, to_python(python, value)?)?;
            }
            Ok(dict.into_any())
        }
    }
}
