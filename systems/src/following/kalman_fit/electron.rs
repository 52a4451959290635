//! The inward filter for electrons: a Gaussian sum over the energy that they may have radiated.

use glam::{Vec2, Vec3Swizzles};
use helixa_core::NONE;
use helixa_shaders::physics::kalman::mixture::Mixture;

use crate::physics::kalman::{Cursor, INWARDS, Measurement, Medium, State};

/// The first component of the mixture, which is the likeliest, finds the way for all.
pub(super) struct ElectronFilter<'a> {
    medium: &'a Medium,
    mixture: Mixture,
    cursor: Cursor,
}

impl<'a> ElectronFilter<'a> {
    /// Starts from a state on the outermost hit.
    pub fn new(medium: &'a Medium, start: &State, surface: u32) -> Self {
        let mut mixture = Mixture::default();
        mixture.begin(start);
        Self { medium, mixture, cursor: Cursor::new(medium, start, surface, INWARDS) }
    }

    /// Filters the next hit, and returns its chi2.
    pub fn take(&mut self, hit: &Measurement, surface: u32) -> f32 {
        let hit = &self.mixture.components[0].on_strip(self.medium, hit);
        self.cross_and_travel(hit.position.xy(), surface);
        for index in 0..self.mixture.count {
            let component = &mut self.mixture.components[index];
            let variances = component.residual(hit, 0.0, 0.0).variances;
            let chi2 = component.add_hit(hit);
            self.mixture.note_hit(index, chi2, variances);
        }
        self.mixture.reweigh()
    }

    /// Returns the state at the closest approach to the beam.
    pub fn finish(&mut self) -> State {
        self.cross_and_travel(Vec2::ZERO, self.medium.physics.surfaces);
        let mut state = self.mixture.summary();
        state.advance(self.medium, state.arc_to(Vec2::ZERO));
        state
    }

    /// Crosses the surface that the cursor is on.
    fn cross(&mut self) {
        let surface = &self.medium.surfaces[self.cursor.surface as usize];
        let material = self.mixture.components[0].material(surface);
        for component in &mut self.mixture.components[..self.mixture.count] {
            component.scatter_and_ionise(self.medium, material, surface.energy_loss, INWARDS);
        }
        self.mixture.radiate(material);
    }

    /// Crosses the surface that the cursor is on, and all material from there to a point on `surface`.
    fn cross_and_travel(&mut self, point: Vec2, surface: u32) {
        let medium = self.medium;
        self.cross();
        while surface != self.cursor.surface {
            let mut guide = self.mixture.components[0];
            let (next, arc) = self.cursor.next(medium, &guide);
            let is_between = next != NONE && next != surface && arc > guide.arc_to(point);
            if !is_between {
                break;
            }
            self.cursor.visit(medium, &mut guide, next, arc);
            self.move_to(guide.position.xy());
            if guide.inside_by(&medium.surfaces[next as usize]) > 0.0 {
                self.cross();
            }
        }
        self.move_to(point);
        self.cursor.surface = surface;
    }

    /// Moves each component to its closest approach to a point.
    fn move_to(&mut self, point: Vec2) {
        for component in &mut self.mixture.components[..self.mixture.count] {
            component.advance(self.medium, component.arc_to(point));
        }
    }
}
