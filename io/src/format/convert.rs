//! Checks the values of a column, and converts them from any Arrow type or from text to the type that readers get.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Decimal32Type, Decimal64Type, Decimal128Type, DecimalType, Float16Type, Float32Type,
    Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, Float32Array, Float64Array, Int64Array, UInt64Array};
use arrow_buffer::{Buffer, ScalarBuffer};
use arrow_schema::DataType;

/// A value in a message is cut off here.
const MAX_QUOTED_CHARACTERS: usize = 40;
const HALF_MANTISSA_DIGITS: u32 = 11;
const ROUNDED_ADVICE: &str = "a float this large has lost its last digits, so store the column as integers";

/// What a column must hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A whole number from 0 to 2^64 - 1.
    Id,
    Integer,
    Finite,
    /// Any float. A missing value becomes NaN.
    AnyFloat,
    /// A finite number that is kept in double precision.
    Double,
}

impl Kind {
    pub(super) fn data_type(self) -> DataType {
        match self {
            Self::Id => DataType::UInt64,
            Self::Integer => DataType::Int64,
            Self::Finite | Self::AnyFloat => DataType::Float32,
            Self::Double => DataType::Float64,
        }
    }

    pub(super) fn is_whole(self) -> bool {
        matches!(self, Self::Id | Self::Integer)
    }

    fn demand(self) -> &'static str {
        match self {
            Self::Id => "a whole number from 0",
            Self::Integer => "a whole number",
            Self::Finite | Self::Double => "a finite number",
            Self::AnyFloat => "a number",
        }
    }

    /// Whether a float is a valid value. `digits` is the number of bits in the mantissa that it was stored with.
    #[inline]
    fn admits(self, value: f64, digits: u32) -> bool {
        let is_whole = || value.fract() == 0.0 && !is_rounded(value, digits);
        match self {
            Self::Id => value >= 0.0 && is_whole(),
            Self::Integer => is_whole(),
            Self::Finite => (value as f32).is_finite(),
            Self::AnyFloat => true,
            Self::Double => value.is_finite(),
        }
    }
}

/// A float holds every whole number only below 2 to the power of its binary digits.
#[inline]
fn is_rounded(value: f64, digits: u32) -> bool {
    value.is_finite() && value.abs() >= (1u64 << digits) as f64
}

/// Text from a file as a message shows it.
pub fn quoted(text: &str) -> String {
    format!("`{}`", text.trim().chars().take(MAX_QUOTED_CHARACTERS).collect::<String>().replace(char::is_control, " "))
}

/// How one column of a table is read.
#[derive(Clone)]
pub(crate) struct Conversion {
    /// Among the columns of the file.
    pub position: usize,
    pub name: &'static str,
    pub kind: Kind,
    /// Converts from the unit that the header states.
    pub factor: f64,
    /// Names that may stand for the numbers from 0.
    pub layer_names: Option<Arc<[String]>>,
}

/// Why a column cannot be read.
pub(crate) struct Refusal {
    /// The first bad value, unless the column's type is at fault.
    pub row: Option<usize>,
    pub cause: String,
}

/// The first pass has no early exit, so that it is vectorised.
#[inline]
pub(crate) fn first_bad<T: Copy>(values: &[T], is_good: impl Fn(T) -> bool) -> Option<usize> {
    let are_all_good = values.iter().fold(true, |all, &value| all & is_good(value));
    if are_all_good { None } else { values.iter().position(|&value| !is_good(value)) }
}

fn values_of<T: ArrowPrimitiveType>(array: &dyn Array) -> &ScalarBuffer<T::Native> {
    array.as_primitive::<T>().values()
}

fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> ScalarBuffer<i64> {
    values_of::<T>(array).iter().map(|&value| value.into()).collect()
}

impl Conversion {
    /// An array that already has the right type is checked, but not copied.
    pub fn apply(&self, array: &dyn Array) -> Result<ArrayRef, Refusal> {
        if let Some(dictionary) = array.as_any_dictionary_opt() {
            let values = arrow_select::take::take(dictionary.values(), dictionary.keys(), None);
            return self.apply(&values.map_err(|error| Refusal { row: None, cause: error.to_string() })?);
        }
        let Some(nulls) = array.logical_nulls().filter(|nulls| nulls.null_count() > 0) else {
            return self.of_any_type(array);
        };
        if self.kind != Kind::AnyFloat {
            let row = nulls.iter().position(|is_valid| !is_valid);
            return Err(Refusal { row, cause: self.must_be("null") });
        }
        let floats = self.of_any_type(array)?;
        let masked = values_of::<Float32Type>(&floats).iter().zip(&nulls);
        Ok(Arc::new(Float32Array::from_iter_values(
            masked.map(|(&value, is_valid)| if is_valid { value } else { f32::NAN }),
        )))
    }

    fn of_any_type(&self, array: &dyn Array) -> Result<ArrayRef, Refusal> {
        match array.data_type() {
            DataType::Boolean => self.of_signed(array.as_boolean().values().iter().map(i64::from).collect()),
            DataType::Int8 => self.of_signed(widened::<Int8Type>(array)),
            DataType::Int16 => self.of_signed(widened::<Int16Type>(array)),
            DataType::Int32 => self.of_signed(widened::<Int32Type>(array)),
            DataType::Int64 => self.of_signed(values_of::<Int64Type>(array).clone()),
            DataType::UInt8 => self.of_signed(widened::<UInt8Type>(array)),
            DataType::UInt16 => self.of_signed(widened::<UInt16Type>(array)),
            DataType::UInt32 => self.of_signed(widened::<UInt32Type>(array)),
            DataType::UInt64 => self.of_unsigned(values_of::<UInt64Type>(array)),
            DataType::Float16 => {
                let doubles = Vec::from_iter(values_of::<Float16Type>(array).iter().map(|value| value.to_f64()));
                self.of_doubles(&doubles, HALF_MANTISSA_DIGITS)
            }
            DataType::Float32 => self.of_singles(values_of::<Float32Type>(array)),
            DataType::Float64 => self.of_doubles(values_of::<Float64Type>(array), f64::MANTISSA_DIGITS),
            DataType::Decimal32(..) => self.of_decimals::<Decimal32Type>(array),
            DataType::Decimal64(..) => self.of_decimals::<Decimal64Type>(array),
            DataType::Decimal128(..) => self.of_decimals::<Decimal128Type>(array),
            DataType::Utf8 => self.of_texts(&mut array.as_string::<i32>().iter()),
            DataType::LargeUtf8 => self.of_texts(&mut array.as_string::<i64>().iter()),
            DataType::Utf8View => self.of_texts(&mut array.as_string_view().iter()),
            DataType::Null => self.of_texts(&mut std::iter::repeat_n(None, array.len())),
            other => {
                let cause = format!("column `{}` must hold plain numbers, not values of type {other}", self.name);
                Err(Refusal { row: None, cause })
            }
        }
    }

    fn of_signed(&self, values: ScalarBuffer<i64>) -> Result<ArrayRef, Refusal> {
        if !self.kind.is_whole() {
            return self.of_doubles(&Vec::from_iter(values.iter().map(|&value| value as f64)), f64::MANTISSA_DIGITS);
        }
        if self.kind == Kind::Id
            && let Some(row) = first_bad(&values, |value| value >= 0)
        {
            return Err(Refusal { row: Some(row), cause: self.must_be(values[row]) });
        }
        Ok(self.whole_array(values.into_inner()))
    }

    fn of_unsigned(&self, values: &ScalarBuffer<u64>) -> Result<ArrayRef, Refusal> {
        if !self.kind.is_whole() {
            return self.of_doubles(&Vec::from_iter(values.iter().map(|&value| value as f64)), f64::MANTISSA_DIGITS);
        }
        if self.kind == Kind::Integer
            && let Some(row) = first_bad(values, |value| i64::try_from(value).is_ok())
        {
            return Err(Refusal { row: Some(row), cause: self.must_be(values[row]) });
        }
        Ok(self.whole_array(values.inner().clone()))
    }

    /// A number that fits both has the same 64 bits as a signed and as an unsigned one.
    fn whole_array(&self, bits: Buffer) -> ArrayRef {
        match self.kind {
            Kind::Id => Arc::new(UInt64Array::new(bits.into(), None)),
            _ => Arc::new(Int64Array::new(bits.into(), None)),
        }
    }

    fn of_singles(&self, values: &ScalarBuffer<f32>) -> Result<ArrayRef, Refusal> {
        let are_ready = match self.kind {
            Kind::Finite => first_bad(values, f32::is_finite).is_none(),
            other => other == Kind::AnyFloat,
        };
        if are_ready && self.factor == 1.0 {
            return Ok(Arc::new(Float32Array::new(values.clone(), None)));
        }
        self.of_doubles(&Vec::from_iter(values.iter().map(|&value| f64::from(value))), f32::MANTISSA_DIGITS)
    }

    /// `digits` are the binary digits of the type in which the values were stored.
    fn of_doubles(&self, values: &[f64], digits: u32) -> Result<ArrayRef, Refusal> {
        let (kind, factor) = (self.kind, self.factor);
        let (converted, bad_row): (ArrayRef, _) = match kind {
            Kind::Finite | Kind::AnyFloat => {
                let singles = Vec::from_iter(values.iter().map(|value| (factor * value) as f32));
                let bad_row = if kind == Kind::Finite { first_bad(&singles, f32::is_finite) } else { None };
                (Arc::new(Float32Array::from(singles)), bad_row)
            }
            Kind::Double => {
                let doubles = Vec::from_iter(values.iter().map(|value| factor * value));
                let bad_row = first_bad(&doubles, f64::is_finite);
                (Arc::new(Float64Array::from(doubles)), bad_row)
            }
            Kind::Id | Kind::Integer => {
                let wholes = Vec::from_iter(values.iter().map(|&value| value as i64));
                (self.whole_array(Buffer::from_vec(wholes)), first_bad(values, |value| kind.admits(value, digits)))
            }
        };
        match bad_row {
            Some(row) => {
                let cause = self.float_must_be(format!("{:?}", values[row]), values[row], digits);
                Err(Refusal { row: Some(row), cause })
            }
            None => Ok(converted),
        }
    }

    fn of_decimals<T: DecimalType<Native: Into<i128>>>(&self, array: &dyn Array) -> Result<ArrayRef, Refusal> {
        let decimals = array.as_primitive::<T>();
        let unit = 10f64.powi(decimals.scale().into());
        let digits = decimals.values().iter().map(|&digits| digits.into());
        // Whole numbers do not go through a double, which would round a long id.
        let exact_unit = 10i128.checked_pow(decimals.scale() as u32);
        let whole = |digits: i128| exact_unit.filter(|unit| digits % unit == 0).map(|unit| digits / unit);
        if let Some(ids) = digits.clone().map(|digits| u64::try_from(whole(digits)?).ok()).collect() {
            return self.of_unsigned(&ids);
        }
        self.of_doubles(&Vec::from_iter(digits.map(|digits| digits as f64 / unit)), f64::MANTISSA_DIGITS)
    }

    fn of_texts(&self, texts: &mut dyn Iterator<Item = Option<&str>>) -> Result<ArrayRef, Refusal> {
        let mut parser = Parser::new(self);
        for (row, text) in texts.map(|text| text.unwrap_or_default().trim()).enumerate() {
            if !parser.push(text) {
                return Err(Refusal { row: Some(row), cause: self.text_must_be(text) });
            }
        }
        Ok(parser.finish())
    }

    fn must_be(&self, found: impl Display) -> String {
        format!("`{}` must be {}, not {found}", self.name, self.kind.demand())
    }

    fn float_must_be(&self, shown: impl Display, value: f64, digits: u32) -> String {
        let cause = self.must_be(shown);
        if self.kind.is_whole() && is_rounded(value, digits) { format!("{cause}; {ROUNDED_ADVICE}") } else { cause }
    }

    /// Why a [`Parser`] did not take this text.
    #[cold]
    pub fn text_must_be(&self, text: &str) -> String {
        match (text.parse::<f64>(), &self.layer_names) {
            _ if text.is_empty() => self.must_be("empty"),
            _ if text.parse::<i128>().is_ok() => self.must_be(quoted(text)),
            (Ok(value), _) => self.float_must_be(quoted(text), value, f64::MANTISSA_DIGITS),
            (Err(_), Some(names)) => format!(
                "`{}` must be a number or the name of a layer ({}), not {}",
                self.name,
                names.join(", "),
                quoted(text)
            ),
            (Err(_), None) => self.must_be(quoted(text)),
        }
    }

    fn layer_named(&self, text: &str) -> Option<u64> {
        let names = self.layer_names.as_ref()?;
        let exact = names.iter().position(|name| name == text);
        exact.or_else(|| names.iter().position(|name| name.eq_ignore_ascii_case(text))).map(|layer| layer as u64)
    }
}

/// Builds the array of a column from text. Only the list that suits the column's kind is filled.
pub(crate) struct Parser<'a> {
    pub column: &'a Conversion,
    /// Signed numbers are held by their bits.
    wholes: Vec<u64>,
    singles: Vec<f32>,
    doubles: Vec<f64>,
}

impl<'a> Parser<'a> {
    pub fn new(column: &'a Conversion) -> Self {
        Self { column, wholes: Vec::new(), singles: Vec::new(), doubles: Vec::new() }
    }

    /// Adds a value, and returns whether the text was a valid one.
    #[inline]
    pub fn push(&mut self, text: &str) -> bool {
        match self.column.kind {
            Kind::Id => {
                let id = text.parse().ok().or_else(|| self.float(text).map(|value| value as u64));
                id.or_else(|| self.column.layer_named(text)).map(|id| self.wholes.push(id))
            }
            Kind::Integer => {
                let integer = text.parse().ok().or_else(|| self.float(text).map(|value| value as i64));
                integer.map(|integer| self.wholes.push(integer as u64))
            }
            Kind::Finite | Kind::AnyFloat => self.float(text).map(|value| self.singles.push(value as f32)),
            Kind::Double => self.float(text).map(|value| self.doubles.push(value)),
        }
        .is_some()
    }

    #[inline]
    fn float(&self, text: &str) -> Option<f64> {
        let value = match text {
            "" => f64::NAN,
            // A whole zero has no sign, which would decide between an azimuth of π and of -π.
            "-0" => 0.0,
            _ => self.column.factor * text.parse::<f64>().ok()?,
        };
        self.column.kind.admits(value, f64::MANTISSA_DIGITS).then_some(value)
    }

    pub fn finish(self) -> ArrayRef {
        match self.column.kind {
            Kind::Id | Kind::Integer => self.column.whole_array(Buffer::from_vec(self.wholes)),
            Kind::Finite | Kind::AnyFloat => Arc::new(Float32Array::from(self.singles)),
            Kind::Double => Arc::new(Float64Array::from(self.doubles)),
        }
    }
}
