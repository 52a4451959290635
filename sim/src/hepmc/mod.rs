//! Collisions from a HepMC3 or HepMC2 text file.
//!
//! The file is read once, so that a bad record is reported before any event is simulated. The
//! records then wait in a temporary file, where any thread can fetch any of them: memory holds
//! only their index, and a packed file need not be unpacked again.

mod collisions;
mod descent;
mod fields;
#[cfg(test)]
mod graph_tests;
mod parse;
mod record;
#[cfg(test)]
mod tests;
mod version2;
mod version3;

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use bytemuck::{Pod, Zeroable};
use helixa_core::{Error, Result, reading};

use self::collisions::collisions_of;
use self::parse::Parser;
use crate::collision::{Generated, GeneratedCollision, PlannedDecay};
use crate::species::Species;

#[derive(Debug)]
pub struct Records {
    pub path: PathBuf,
    /// The byte at which each record starts in the temporary file, and then the byte at which the last one ends.
    starts: Vec<u64>,
    spool: Mutex<File>,
}

/// In the temporary file, each collision of a record has this before its particles.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    position: [f64; 3],
    time: f64,
    primaries: u32,
    products: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stored {
    momentum: [f64; 3],
    offset: [f64; 3],
    mass: f64,
    flight: f64,
    products: [u32; 2],
    pdg: i32,
    has_decay: u32,
}

impl From<&Generated> for Stored {
    fn from(Generated { species, momentum, offset, decay }: &Generated) -> Self {
        let (flight, products) = decay.clone().map_or((0.0, 0..0), |decay| (decay.flight, decay.products));
        Self {
            momentum: momentum.to_array(),
            offset: offset.to_array(),
            mass: species.mass,
            flight,
            products: [products.start as u32, products.end as u32],
            pdg: species.pdg,
            has_decay: decay.is_some().into(),
        }
    }
}

impl From<Stored> for Generated {
    fn from(Stored { momentum, offset, mass, flight, products: [first, end], pdg, has_decay }: Stored) -> Self {
        let decay = (has_decay != 0).then_some(PlannedDecay { flight, products: first as usize..end as usize });
        Self { species: Species::with_mass(pdg, mass), momentum: momentum.into(), offset: offset.into(), decay }
    }
}

fn encode(GeneratedCollision { position, time, primaries, products }: &GeneratedCollision) -> Vec<u8> {
    let header = Header {
        position: position.to_array(),
        time: *time,
        primaries: primaries.len() as u32,
        products: products.len() as u32,
    };
    let stored: Vec<_> = primaries.iter().chain(products).map(Stored::from).collect();
    [bytemuck::bytes_of(&header), bytemuck::cast_slice(&stored)].concat()
}

/// Takes one value from the front of `bytes`.
fn take_value<T: Pod>(bytes: &mut &[u8]) -> T {
    bytemuck::pod_read_unaligned(bytes.split_off(..size_of::<T>()).expect("a record is read back whole"))
}

fn decode(mut bytes: &[u8]) -> Vec<GeneratedCollision> {
    let mut collisions = Vec::new();
    while !bytes.is_empty() {
        let header: Header = take_value(&mut bytes);
        let primaries = (0..header.primaries).map(|_| take_value::<Stored>(&mut bytes).into()).collect();
        let products = (0..header.products).map(|_| take_value::<Stored>(&mut bytes).into()).collect();
        collisions.push(GeneratedCollision {
            position: header.position.into(),
            time: header.time,
            primaries,
            products,
        });
    }
    collisions
}

fn spool_failure(path: &Path, cause: io::Error) -> Error {
    let folder = std::env::temp_dir();
    Error::failure(format!(
        "cannot use a temporary copy of {} in {}: {cause}; set TMPDIR to a writable folder with enough space",
        path.display(),
        folder.display()
    ))
}

impl Records {
    pub fn read(path: &Path) -> Result<Self> {
        let mut parser = Parser::new(reading::open_also_xz(path)?);
        let failed = |cause| spool_failure(path, cause);
        let (mut spool, mut starts) = (BufWriter::new(tempfile::tempfile().map_err(failed)?), vec![0]);
        let at_line = |(line, cause)| Error::input(cause).at(format!("{}:{line}", path.display()));
        while let Some(record) = parser.next_record().map_err(at_line)? {
            let collisions = collisions_of(record).map_err(at_line)?;
            let bytes = Vec::from_iter(collisions.iter().map(encode)).concat();
            spool.write_all(&bytes).map_err(failed)?;
            starts.push(starts[starts.len() - 1] + bytes.len() as u64);
        }
        if starts.len() == 1 {
            return Err(Error::input("there is no event in this file; a HepMC event starts with an `E` line")
                .at(path.display()));
        }
        let spool = Mutex::new(spool.into_inner().map_err(|error| failed(error.into_error()))?);
        Ok(Self { path: path.to_owned(), starts, spool })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The collisions of one record.
    pub fn get(&self, index: usize) -> Result<Vec<GeneratedCollision>> {
        let mut bytes = vec![0; (self.starts[index + 1] - self.starts[index]) as usize];
        let mut spool = self.spool.lock().unwrap_or_else(PoisonError::into_inner);
        let outcome = spool.seek(SeekFrom::Start(self.starts[index])).and_then(|_| spool.read_exact(&mut bytes));
        drop(spool);
        outcome.map_err(|cause| spool_failure(&self.path, cause))?;
        Ok(decode(&bytes))
    }
}
