//! What a CPU twin has beside its tables: the events' notes, and its scratch memory.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::schedule::{Note, Notes};

/// A stage's working memory, which is made on first use and then kept from batch to batch.
pub(super) type ScratchStore = Option<Box<dyn Any + Send + Sync>>;

/// The events that [`Stage::on_cpu`](super::Stage::on_cpu) works on, numbered from 0.
pub struct Batch<'a> {
    events: usize,
    notes: Mutex<&'a mut Notes>,
    scratch: Mutex<&'a mut ScratchStore>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(notes: &'a mut Notes, scratch: &'a mut ScratchStore) -> Self {
        Self { events: notes.events(), notes: Mutex::new(notes), scratch: Mutex::new(scratch) }
    }

    /// Returns the number of events.
    pub fn events(&self) -> usize {
        self.events
    }

    /// Tells whether an earlier stage has given up on an event at a work limit. [`Gpu::scan`](super::Gpu::scan) gives
    /// such an event no rows, and the CPU code should do the same.
    pub fn is_stopped(&self, event: usize) -> bool {
        self.notes().is_stopped(event)
    }

    /// Adds one to an event's count of `note`, as `add_note(event, note)` does in a kernel.
    pub fn add_note(&self, event: usize, note: Note) {
        self.notes().add(event, note);
    }

    /// Locks the notes. Until the guard is dropped, `is_stopped` and `add_note` would wait for it.
    #[doc(hidden)]
    pub fn notes(&self) -> MutexGuard<'_, &'a mut Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks the stage's working memory, which holds whatever the previous batch left in it. A stage has one such
    /// value.
    #[doc(hidden)]
    pub fn scratch<T: Default + Send + Sync + 'static>(&self) -> Scratch<'_, 'a, T> {
        let mut store = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        store.get_or_insert_with(|| Box::new(T::default()));
        Scratch { store, kind: PhantomData }
    }
}

/// A stage's working memory, with its type restored.
pub struct Scratch<'b, 'a, T> {
    store: MutexGuard<'b, &'a mut ScratchStore>,
    kind: PhantomData<T>,
}

const ONE_TYPE: &str = "a stage always asks for scratch memory of the same type";

impl<T: 'static> Deref for Scratch<'_, '_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.store.as_ref().and_then(|value| value.downcast_ref()).expect(ONE_TYPE)
    }
}

impl<T: 'static> DerefMut for Scratch<'_, '_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.store.as_mut().and_then(|value| value.downcast_mut()).expect(ONE_TYPE)
    }
}
