//! Tuples of tables, and how a bevy system gets at them.

use bevy_ecs::component::{Component, Mutable};
use bevy_ecs::system::{SystemParam, SystemParamItem};
use helixa_core::Result;
use helixa_core::schedule::{Reads, Setup, Writes};
use helixa_core::table::Table;

/// A tuple of one to six tables, such as `(Tracks,)` or `(Hits, TrackHits)`.
pub trait TableSet: Access {}

/// A shared reference to each table of a [`TableSet`], as a tuple.
pub type Refs<'a, T> = <T as Access>::Refs<'a>;
/// A mutable reference to each table of a [`TableSet`], as a tuple.
pub type Muts<'a, T> = <T as Access>::Muts<'a>;

/// No other crate can name it.
pub trait Access: Default + 'static {
    type Refs<'a>;
    type Muts<'a>;
    type Reading: SystemParam + 'static;
    type Writing: SystemParam + 'static;

    fn register(setup: &mut Setup) -> Result<()>;
    fn tables(&self) -> Vec<&dyn Table>;
    fn refs(&self) -> Self::Refs<'_>;
    fn muts(&mut self) -> Self::Muts<'_>;
    fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Self::Refs<'a>;
    fn write<'a>(parameter: &'a mut SystemParamItem<'_, '_, Self::Writing>) -> Self::Muts<'a>;
    fn each(tables: Self::Muts<'_>, visit: impl FnMut(&mut dyn Table) -> Result<()>) -> Result<()>;
}

macro_rules! tuples {
    ($(($($table:ident $index:tt),+))+) => {$(
        impl<$($table: Table + Component<Mutability = Mutable> + Default),+> TableSet for ($($table,)+) {}

        impl<$($table: Table + Component<Mutability = Mutable> + Default),+> Access for ($($table,)+) {
            type Refs<'a> = ($(&'a $table,)+);
            type Muts<'a> = ($(&'a mut $table,)+);
            type Reading = ($(Reads<'static, 'static, $table>,)+);
            type Writing = ($(Writes<'static, 'static, $table>,)+);

            fn register(setup: &mut Setup) -> Result<()> {
                $(setup.table::<$table>()?;)+
                Ok(())
            }

            fn tables(&self) -> Vec<&dyn Table> {
                vec![$(&self.$index),+]
            }

            fn refs(&self) -> Self::Refs<'_> {
                ($(&self.$index,)+)
            }

            fn muts(&mut self) -> Self::Muts<'_> {
                ($(&mut self.$index,)+)
            }

            fn read<'a>(parameter: &'a SystemParamItem<'_, '_, Self::Reading>) -> Self::Refs<'a> {
                ($(*parameter.$index,)+)
            }

            fn write<'a>(parameter: &'a mut SystemParamItem<'_, '_, Self::Writing>) -> Self::Muts<'a> {
                ($(&mut **parameter.$index,)+)
            }

            fn each(tables: Self::Muts<'_>, mut visit: impl FnMut(&mut dyn Table) -> Result<()>) -> Result<()> {
                $(visit(tables.$index)?;)+
                Ok(())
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
}
