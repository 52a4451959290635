//! The batch entity's tables, reached by name.

use bevy_ecs::component::{Component, ComponentId, Mutable};
use bevy_ecs::entity::Entity;
use bevy_ecs::world::World;

use crate::table::Table;
use crate::{Error, Result};

/// A table type with its type erased.
pub(super) struct Registered {
    pub name: &'static str,
    pub id: ComponentId,
    /// The same in every batch, so the GPU gets it once.
    pub is_constant: bool,
    get: fn(&World, Entity) -> &dyn Table,
    get_mut: fn(&mut World, Entity) -> &mut dyn Table,
}

/// A world with one entity: the batch.
pub(super) struct Batch {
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

    pub fn insert<T: Table + Component<Mutability = Mutable>>(&mut self, table: T, is_constant: bool) -> Result<()> {
        const PRESENT: &str = "a registered table is a component of the batch";
        let (name, id) = (table.schema().name, self.world.register_component::<T>());
        if let Some(known) = self.tables.iter().find(|known| known.name == name) {
            return if known.id == id { Ok(()) } else { Err(Error::failure(format!("two tables are named `{name}`"))) };
        }
        self.world.entity_mut(self.entity).insert(table);
        self.tables.push(Registered {
            name,
            id,
            is_constant,
            get: |world, entity| world.get::<T>(entity).expect(PRESENT),
            get_mut: |world, entity| world.get_mut::<T>(entity).expect(PRESENT).into_inner(),
        });
        Ok(())
    }

    fn find(&self, name: &str) -> Result<&Registered> {
        let found = self.tables.iter().find(|table| table.name == name);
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
    pub(super) batch: &'a mut Batch,
    pub(super) inputs: &'a [&'a dyn Table],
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
