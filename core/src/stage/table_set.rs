//! Tuples of tables, and how a bevy system gets at them.

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::system::{Query, SystemParam, SystemParamItem};

use crate::Result;
use crate::schedule::{Reads, Setup, Writes};
use crate::table::{Schema, Table};

/// A tuple of one to ten tables, such as `(Tracks,)` or `(Hits, TrackHits)`.
///
/// Among the tables that a stage reads, `Option<T>` stands for a table that may be missing.
pub trait TableSet: Access {}

/// A shared reference to each table of a [`TableSet`], as a tuple. An optional table comes as an `Option<&T>`.
pub type Refs<'a, T> = <T as Access>::Refs<'a>;
/// A mutable reference to each table of a [`TableSet`], as a tuple.
pub type Muts<'a, T> = <T as Access>::Muts<'a>;

/// One table of a set, with its type erased.
#[derive(Clone, Copy)]
pub struct TableInfo {
    pub schema: &'static Schema,
    pub is_optional: bool,
    /// Gives the batch this table or, if it is optional, makes it known.
    pub register: fn(&mut Setup) -> Result<()>,
}

/// A table or an optional table. No other crate can name this trait.
pub trait Member: 'static {
    type Table: Table + Component<Mutability = Mutable> + Default;
    type Ref<'a>;
    type Reading: SystemParam + 'static;

    fn listed() -> TableInfo;
    fn as_argument<'a>(table: &'a Self::Table, is_present: &dyn Fn(&str) -> bool) -> Self::Ref<'a>;
    fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Self::Ref<'a>;
}

impl<T: Table + Component<Mutability = Mutable> + Default> Member for T {
    type Table = T;
    type Ref<'a> = &'a T;
    type Reading = Reads<'static, 'static, T>;

    fn listed() -> TableInfo {
        TableInfo { schema: T::default().schema(), is_optional: false, register: |setup| setup.table::<T>().map(drop) }
    }

    fn as_argument<'a>(table: &'a T, _: &dyn Fn(&str) -> bool) -> &'a T {
        table
    }

    fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> &'a T {
        parameter
    }
}

impl<T: Table + Component<Mutability = Mutable> + Default> Member for Option<T> {
    type Table = T;
    type Ref<'a> = Option<&'a T>;
    type Reading = Query<'static, 'static, &'static T>;

    fn listed() -> TableInfo {
        let schema = T::default().schema();
        TableInfo { schema, is_optional: true, register: |setup| setup.optional_table::<T>().map(drop) }
    }

    fn as_argument<'a>(table: &'a T, is_present: &dyn Fn(&str) -> bool) -> Option<&'a T> {
        is_present(table.schema().name).then_some(table)
    }

    fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Option<&'a T> {
        parameter.iter().next()
    }
}

/// What the schedule needs of a [`TableSet`]. No other crate can name this trait.
pub trait Access: 'static {
    /// The tables themselves, which are empty by default.
    type Tables: Default;
    type Refs<'a>;
    type Muts<'a>;
    type Reading: SystemParam + 'static;
    type Writing: SystemParam + 'static;

    fn listed() -> Vec<TableInfo>;
    fn refs<'a>(tables: &'a Self::Tables, is_present: &dyn Fn(&str) -> bool) -> Self::Refs<'a>;
    fn muts(tables: &mut Self::Tables) -> Self::Muts<'_>;
    fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Self::Refs<'a>;
    fn write<'a>(parameter: &'a mut SystemParamItem<'_, '_, Self::Writing>) -> Self::Muts<'a>;
    fn erased<'a>(tables: Self::Muts<'a>) -> Vec<&'a mut dyn Table>;
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),+))+) => {$(
        impl<$($member: Member),+> TableSet for ($($member,)+) {}

        impl<$($member: Member),+> Access for ($($member,)+) {
            type Tables = ($($member::Table,)+);
            type Refs<'a> = ($($member::Ref<'a>,)+);
            type Muts<'a> = ($(&'a mut $member::Table,)+);
            type Reading = ($($member::Reading,)+);
            type Writing = ($(Writes<'static, 'static, $member::Table>,)+);

            fn listed() -> Vec<TableInfo> {
                vec![$($member::listed()),+]
            }

            fn refs<'a>(tables: &'a Self::Tables, is_present: &dyn Fn(&str) -> bool) -> Self::Refs<'a> {
                ($($member::as_argument(&tables.$index, is_present),)+)
            }

            fn muts(tables: &mut Self::Tables) -> Self::Muts<'_> {
                ($(&mut tables.$index,)+)
            }

            fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Self::Refs<'a> {
                ($($member::read(&parameter.$index),)+)
            }

            fn write<'a>(parameter: &'a mut SystemParamItem<'_, '_, Self::Writing>) -> Self::Muts<'a> {
                ($(&mut **parameter.$index,)+)
            }

            fn erased<'a>(tables: Self::Muts<'a>) -> Vec<&'a mut dyn Table> {
                vec![$(tables.$index),+]
            }
        }
    )+};
}

tuples! {
    (A 0)
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
}
