//! The values of a file, checked and converted to what their column must hold.

use std::ops::Range;

/// The largest whole number up to which a double holds them all.
const MAX_EXACT_DOUBLE: f64 = (1u64 << 53) as f64;

/// What to do about a whole number that is stored as too large a float.
pub const ROUNDED_ADVICE: &str = "a float this large has lost its last digits, so store the column as integers";

/// What a column must hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A whole number from 0 to 2^64 - 1.
    Id,
    Integer,
    Finite,
    /// NaN, infinities and empty fields too.
    AnyFloat,
    /// Finite, and kept in double precision.
    Double,
}

/// One value of a file.
#[derive(Clone, Copy)]
pub enum Cell {
    Whole(i128),
    Float(f64),
    Empty,
}

impl Cell {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::Empty);
        }
        text.parse().map(Self::Whole).or_else(|_| text.parse().map(Self::Float)).ok()
    }

    /// Whether it is a float so large that a whole number may have lost its last digits in it.
    pub fn is_rounded(self) -> bool {
        matches!(self, Self::Float(value) if value.is_finite() && value.abs() > MAX_EXACT_DOUBLE)
    }

    fn double(self) -> Option<f64> {
        match self {
            Self::Whole(value) => Some(value as f64),
            Self::Float(value) => Some(value).filter(|value| value.is_finite()),
            Self::Empty => None,
        }
    }

    #[inline]
    pub fn whole<T: TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Whole(value) => value.try_into().ok(),
            Self::Float(value) if value.fract() == 0.0 && value.abs() <= MAX_EXACT_DOUBLE => {
                (value as i128).try_into().ok()
            }
            _ => None,
        }
    }

    #[inline]
    pub fn float(self) -> f32 {
        match self {
            Self::Whole(value) => value as f32,
            Self::Float(value) => value as f32,
            Self::Empty => f32::NAN,
        }
    }
}

#[derive(Clone)]
pub enum Values {
    Ids(Vec<u64>),
    Integers(Vec<i64>),
    Floats { values: Vec<f32>, must_be_finite: bool },
    Doubles(Vec<f64>),
}

/// Keeps what comes before the first `None`. Without an exit, the loop needs no check of capacity.
#[inline]
fn push_all<T: Default>(values: &mut Vec<T>, new: impl Iterator<Item = Option<T>>) -> Option<()> {
    let (before, mut first_bad) = (values.len(), None);
    values.extend(new.enumerate().map(|(index, value)| {
        value.unwrap_or_else(|| {
            first_bad.get_or_insert(index);
            T::default()
        })
    }));
    first_bad.map(|index| values.truncate(before + index)).is_none().then_some(())
}

impl Values {
    pub fn new(kind: Kind) -> Self {
        match kind {
            Kind::Id => Self::Ids(Vec::new()),
            Kind::Integer => Self::Integers(Vec::new()),
            Kind::Finite | Kind::AnyFloat => Self::Floats { values: Vec::new(), must_be_finite: kind == Kind::Finite },
            Kind::Double => Self::Doubles(Vec::new()),
        }
    }

    pub fn are_whole(&self) -> bool {
        matches!(self, Self::Ids(_) | Self::Integers(_))
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Ids(values) => values.len(),
            Self::Integers(values) => values.len(),
            Self::Floats { values, .. } => values.len(),
            Self::Doubles(values) => values.len(),
        }
    }

    /// Stops at a bad value, and fails with what it should have been.
    #[inline]
    pub fn extend(&mut self, cells: impl Iterator<Item = Cell>) -> Result<(), &'static str> {
        match self {
            Self::Ids(values) => push_all(values, cells.map(Cell::whole)).ok_or("a whole number from 0"),
            Self::Integers(values) => push_all(values, cells.map(Cell::whole)).ok_or("a whole number"),
            Self::Doubles(values) => push_all(values, cells.map(Cell::double)).ok_or("a finite number"),
            &mut Self::Floats { ref mut values, must_be_finite } => {
                let checked = |cell: Cell| Some(cell.float()).filter(|value| !must_be_finite || value.is_finite());
                push_all(values, cells.map(checked)).ok_or("a finite number")
            }
        }
    }

    pub fn append(&mut self, other: &Self, rows: Range<usize>) {
        match (self, other) {
            (Self::Ids(own), Self::Ids(other)) => own.extend_from_slice(&other[rows]),
            (Self::Integers(own), Self::Integers(other)) => own.extend_from_slice(&other[rows]),
            (Self::Floats { values: own, .. }, Self::Floats { values, .. }) => own.extend_from_slice(&values[rows]),
            (Self::Doubles(own), Self::Doubles(other)) => own.extend_from_slice(&other[rows]),
            _ => unreachable!("a column has one kind in all pieces of its table"),
        }
    }
}

/// A column that is being read, with its position in the file.
#[derive(Clone)]
pub struct Column {
    pub position: usize,
    pub name: &'static str,
    pub values: Values,
}
