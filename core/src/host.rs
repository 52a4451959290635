//! The batch entity's tables, reached by name.

use bevy_ecs::component::{Component, ComponentId, Mutable};
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;

use crate::table::Table;
use crate::{Error, Result};

/// A table type with its type erased.
pub(crate) struct Registered {
    pub name: &'static str,
    pub id: ComponentId,
    /// A constant table is the same in every batch, so the GPU gets it only once.
    pub is_constant: bool,
    /// This is false for an optional table that neither a stage nor the latest input has given the batch.
    pub is_present: bool,
    /// Adds an empty table to the batch, or removes it. Only optional tables have this.
    set_present: Option<fn(&mut World, Entity, bool)>,
    get: fn(&World, Entity) -> &dyn Table,
    get_mut: fn(&mut World, Entity) -> &mut dyn Table,
}

/// A world with one entity: the batch.
pub(crate) struct Batch {
    pub world: World,
    pub entity: Entity,
    pub tables: Vec<Registered>,
}

impl Batch {
    pub fn new() -> Self {
        let mut world = World::new();
        let entity = world.spawn_empty().id();
        Self { world, entity, tables: Vec::new() }
    }

    /// Gives the batch `table`, unless it has one of that type already.
    pub fn insert<T: Table + Component<Mutability = Mutable>>(&mut self, table: T, is_constant: bool) -> Result<()> {
        let index = self.register::<T>(table.schema().name)?;
        if !self.tables[index].is_present {
            self.world.entity_mut(self.entity).insert(table);
            (self.tables[index].is_present, self.tables[index].is_constant) = (true, is_constant);
        }
        Ok(())
    }

    /// Makes a table known without giving it to the batch.
    pub fn declare_optional<T: Table + Component<Mutability = Mutable> + Default>(&mut self) -> Result<()> {
        let index = self.register::<T>(T::default().schema().name)?;
        self.tables[index].set_present = Some(|world, entity, is_present| {
            let mut batch = world.entity_mut(entity);
            if is_present {
                batch.insert(T::default());
            } else {
                batch.remove::<T>();
            }
        });
        Ok(())
    }

    /// Adds or removes an optional table.
    pub fn set_present(&mut self, name: &str, is_present: bool) {
        for table in self.tables.iter_mut().filter(|table| table.name == name) {
            if let Some(set_present) = table.set_present {
                set_present(&mut self.world, self.entity, is_present);
                table.is_present = is_present;
            }
        }
    }

    /// Returns the type's index in `tables`.
    fn register<T: Table + Component<Mutability = Mutable>>(&mut self, name: &'static str) -> Result<usize> {
        const PRESENT: &str = "a table that is present is a component of the batch";
        let id = self.world.register_component::<T>();
        self.find_or_add(Registered {
            name,
            id,
            is_constant: false,
            is_present: false,
            set_present: None,
            get: |world, entity| world.get::<T>(entity).expect(PRESENT),
            get_mut: |world, entity| world.get_mut::<T>(entity).expect(PRESENT).into_inner(),
        })
    }

    fn find_or_add(&mut self, table: Registered) -> Result<usize> {
        match self.tables.iter().position(|known| known.name == table.name) {
            Some(index) if self.tables[index].id == table.id => Ok(index),
            Some(_) => Err(Error::failure(format!("two tables are named `{}`", table.name))),
            None => {
                self.tables.push(table);
                Ok(self.tables.len() - 1)
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.tables.iter().any(|table| table.name == name && table.is_present)
    }

    fn find(&self, name: &str) -> Result<&Registered> {
        let found = self.tables.iter().find(|table| table.name == name && table.is_present);
        found.ok_or_else(|| Error::input(format!("this chain has no table `{name}`")))
    }

    pub fn get(&self, name: &str) -> Result<&dyn Table> {
        Ok((self.find(name)?.get)(&self.world, self.entity))
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut dyn Table> {
        let get_mut = self.find(name)?.get_mut;
        Ok(get_mut(&mut self.world, self.entity))
    }
}

/// The host's side of a batch for the GPU runner. Input stays in the caller's pieces, from which
/// it is copied only once, into the upload buffer.
pub(crate) struct HostTables<'a> {
    pub(crate) batch: &'a mut Batch,
    pub(crate) inputs: &'a [&'a dyn Table],
}

impl HostTables<'_> {
    pub fn pieces(&self, name: &str) -> Result<Vec<&dyn Table>> {
        let given: Vec<_> = self.inputs.iter().copied().filter(|piece| piece.schema().name == name).collect();
        if given.is_empty() { Ok(vec![self.batch.get(name)?]) } else { Ok(given) }
    }

    pub fn is_constant(&self, name: &str) -> bool {
        self.batch.find(name).is_ok_and(|table| table.is_constant)
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut dyn Table> {
        self.batch.get_mut(name)
    }
}
