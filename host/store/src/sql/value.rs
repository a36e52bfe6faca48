//! Rust values as parameters and columns.
//!
//! Strings are stored as bytes. PostgreSQL's text cannot hold NUL and sorts by locale, while bytes hold anything and
//! sort alike in both engines. Only the names of our own enums are text.

use cordon_core::Json;
use cordon_core::model::plan::PlanStatus;
use cordon_core::model::run::{RunStatus, WaitsFor};
use cordon_core::ports::store::{DocumentForm, ItemKind, NoteKind, SettingKind};
use uuid::Uuid;

#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    Name(&'a str),
    Bytes(&'a [u8]),
}

#[derive(Debug)]
pub enum Cell {
    Null,
    Integer(i64),
    Bytes(Vec<u8>),
}

impl Cell {
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Integer(number) => Value::Integer(*number),
            Self::Bytes(bytes) => Value::Bytes(bytes),
        }
    }
}

pub trait Param {
    fn value(&self) -> Value<'_>;
}

pub trait Column: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

/// One column, or a tuple of them.
pub trait Row: Sized {
    fn from_cells(cells: Vec<Cell>) -> Option<Self>;
}

macro_rules! params {
    ($($param:expr),* $(,)?) => { &[$($crate::sql::Param::value(&$param)),*] };
}
pub(crate) use params;

impl Param for Value<'_> {
    fn value(&self) -> Value<'_> {
        *self
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn value(&self) -> Value<'_> {
        (**self).value()
    }
}

impl<T: Param> Param for Option<T> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }
}

impl<T: Column> Column for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        match cell {
            Cell::Null => Some(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}

/// A number too large for the engines is stored as the largest that fits.
macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                Value::Integer(i64::try_from(*self).unwrap_or(i64::MAX))
            }
        }

        impl Column for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                match cell {
                    Cell::Integer(number) => number.try_into().ok(),
                    _ => None,
                }
            }
        }
    )*};
}
integers!(i64, u32, u64, usize);

macro_rules! byte_params {
    ($($type:ty => $bytes:expr),*) => {$(
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                Value::Bytes($bytes(self).as_ref())
            }
        }
    )*};
}
byte_params!(
    [u8] => std::convert::identity, Vec<u8> => Vec::as_slice, str => str::as_bytes, String => String::as_bytes,
    Json => Json::as_str, Uuid => Uuid::as_bytes
);

impl Column for Vec<u8> {
    fn from_cell(cell: Cell) -> Option<Self> {
        match cell {
            Cell::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }
}

impl Column for String {
    fn from_cell(cell: Cell) -> Option<Self> {
        Self::from_utf8(Vec::from_cell(cell)?).ok()
    }
}

impl Column for Json {
    fn from_cell(cell: Cell) -> Option<Self> {
        Self::parse(String::from_cell(cell)?).ok()
    }
}

impl Column for Uuid {
    fn from_cell(cell: Cell) -> Option<Self> {
        Self::from_slice(&Vec::from_cell(cell)?).ok()
    }
}

macro_rules! names {
    ($type:ty { $($variant:ident = $name:literal),* }) => {
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                Value::Name(match self { $(Self::$variant => $name),* })
            }
        }

        impl Column for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                match String::from_cell(cell)?.as_str() {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
names!(RunStatus {
    Queued = "queued", Running = "running", Paused = "paused",
    Completed = "completed", Failed = "failed", Cancelled = "cancelled"
});
names!(DocumentForm { Whole = "whole", Cut = "cut" });
names!(NoteKind { ResultType = "result_type", Embedding = "embedding" });
names!(PlanStatus { Open = "open", Applied = "applied", Discarded = "discarded", Lapsed = "lapsed" });
names!(WaitsFor { Decision = "decision", Result = "result", Connection = "connection" });
names!(ItemKind {
    Grant = "grant", Secret = "secret", Registration = "registration",
    Attempt = "attempt", UsedLink = "used_link", Unconfirmed = "unconfirmed"
});
names!(SettingKind { Tenant = "tenant", Secret = "secret", Backend = "backend", RefreshToken = "refresh_token" });

impl<T: Column> Row for T {
    fn from_cells(cells: Vec<Cell>) -> Option<Self> {
        T::from_cell(cells.into_iter().next()?)
    }
}

/// A row that is not decoded yet.
impl Row for Vec<Cell> {
    fn from_cells(cells: Vec<Cell>) -> Option<Self> {
        Some(cells)
    }
}

macro_rules! tuples {
    ($last:ident) => {};
    ($first:ident $($rest:ident)+) => {
        impl<$first: Column, $($rest: Column),+> Row for ($first, $($rest),+) {
            fn from_cells(cells: Vec<Cell>) -> Option<Self> {
                let mut cells = cells.into_iter();
                Some(($first::from_cell(cells.next()?)?, $($rest::from_cell(cells.next()?)?),+))
            }
        }
        tuples!($($rest)+);
    };
}
tuples!(A B C D E F G H I J K);
