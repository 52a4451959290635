//! Adds one event to all figures, on the CPU. The kernels' twin is `shaders/wgsl/evaluate/count.wgsl`.

use helixa_core::results::{PlaneState, Tracks};
use helixa_core::table::Table;
use helixa_io::events::truth::Quantity;
use helixa_shaders::evaluate::count_particles::{FoundBy, count_particle};
use helixa_shaders::evaluate::count_points::count_track_time;
use helixa_shaders::evaluate::count_slopes::{JudgedSlopes, count_slopes};
use helixa_shaders::evaluate::count_tracks::{JudgedTrack, count_track};
use helixa_shaders::evaluate::count_vertices::{CollisionContents, contribution_of};
use helixa_shaders::evaluate::residuals::FittedTrack;
use helixa_shaders::evaluate::rules::EvaluationRules;
use helixa_shaders::evaluate::sums::{Accumulator, EVENT_TRACKS};

use super::collector::Collector;
use super::criteria::Criteria;
use super::details::ParticleDetails;
use super::leading::{Claims, Labels, index_of};
use super::rules::{ParticleColumns, rules_for};
use super::study::Study;
use super::tally::{Tally, UNJUDGED_VERTICES, UNLISTED_PARTICLES};
use super::view::{EventView, Finds};
use super::{secondary, seeds, vertices};

/// What the tracks of an event have found, by each set of criteria.
struct Matches {
    standard: Claims,
    acts: Claims,
    chosen: Claims,
    /// The particle that each track matches by the standard criteria.
    particles_of_tracks: Vec<Option<usize>>,
}

impl EventView<'_> {
    pub(super) fn add_to(&self, tally: &mut Tally, study: &mut Study, criteria: &Criteria) {
        let rules = self.rules(criteria);
        let mut labels = Labels::new(self.known, rules.standard.first_leg != 0 || criteria.first_leg);
        let vertexing = self.vertexing().filter(|_| self.finds != Finds::Seeds);
        let collision_ids = vertexing.map_or(&[][..], |vertexing| vertexing.collision_ids(self.known.event));

        let mut sums = Collector::new(tally, study, &rules);
        let matches = self.count_tracks(&mut labels, &rules, &mut sums);
        let collisions = self.count_particles(&matches, collision_ids, &rules, &mut sums);
        if let Some(vertexing) = vertexing {
            vertices::evaluate(self, vertexing, &matches.particles_of_tracks, &collisions, &rules, &mut sums);
        }
        self.count_track_times(&matches, &mut sums);
        self.count_hits_of_tracks(&rules, &mut sums);
        sums.end_event(self.pile_up(), vertexing.is_some());
        sums.finish();

        if let Some(seeds) = self.seeds {
            seeds::evaluate(&self.known, &mut labels, seeds, tally);
        }
        if let Some(found) = self.secondary {
            secondary::evaluate(&self.known, self.hit_lists(), found, tally, study);
        }
        self.note_gaps_in_truth(tally);
    }

    fn rules(&self, criteria: &Criteria) -> EvaluationRules {
        let mut rules = rules_for(criteria, self.known.beam, self.kind);
        rules.scope.reference_x = self.assumed_beam[0] - self.known.beam[0];
        rules.scope.reference_y = self.assumed_beam[1] - self.known.beam[1];
        rules.scope.has_tracks = (self.finds != Finds::Seeds).into();
        rules.scope.has_fits = self.has_fits().into();
        rules.scope.can_select = criteria.needs_among(self.unknown).is_empty().into();
        rules.scope.knows_visibility = (self.knows(Quantity::ProductionXy) && self.knows(Quantity::Layers)).into();
        rules
    }

    fn count_tracks(&self, labels: &mut Labels, rules: &EvaluationRules, sums: &mut Collector) -> Matches {
        let columns = ParticleColumns::of(&self.known);
        let particles = self.known.particle_ids().len();
        let rows = self.tracks.event(self.known.event);
        let mut matches = Matches {
            standard: Claims::new(rules.standard, particles),
            acts: Claims::new(rules.acts, particles),
            chosen: Claims::new(rules.chosen, particles),
            particles_of_tracks: Vec::with_capacity(rows.len()),
        };
        for (row, hits) in (rows.start..).zip(self.candidates()) {
            let leading = labels.leading(hits);
            let particle = leading.particle.map(|index| columns.particle(index));
            let track = JudgedTrack {
                n_hits: leading.overlap.track_hits,
                fit: if self.has_fits() { fitted_track(self.tracks, row) } else { FittedTrack::default() },
                has_leading: particle.is_some(),
                leading: particle.unwrap_or_default(),
                standard: matches.standard.judge(&leading),
                acts: matches.acts.judge(&leading),
                chosen: matches.chosen.judge(&leading),
            };
            count_track(sums, rules, &track);
            if let (Some(states), Some(particle), true) = (self.states, &particle, self.kind.has_slopes()) {
                count_slopes(sums, rules, &judged_slopes(&track, states.row(row)), particle);
            }
            sums.add_to_event(EVENT_TRACKS, 1);
            matches.particles_of_tracks.push(leading.particle.filter(|_| track.standard.is_match));
        }
        matches
    }

    fn count_track_times(&self, matches: &Matches, sums: &mut Collector) {
        let (Some(times), Some(collisions)) = (self.track_times, self.collisions) else { return };
        let columns = ParticleColumns::of(&self.known);
        let rows = collisions.event(self.known.event);
        for (row, &particle) in times.event(self.known.event).zip(&matches.particles_of_tracks) {
            let Some(particle) = particle.filter(|&index| columns.particle(index).is_prompt) else { continue };
            if let Some(collision) = index_of(&collisions.vertex_id[rows.clone()], columns.vertex_id[particle]) {
                count_track_time(sums, times.t0[row] - collisions.t[rows.start + collision], times.var_t0[row]);
            }
        }
    }

    /// Returns what each of the collisions with these ids contains.
    fn count_particles(
        &self,
        matches: &Matches,
        collision_ids: &[u64],
        rules: &EvaluationRules,
        sums: &mut Collector,
    ) -> Vec<CollisionContents> {
        let mut collisions = vec![CollisionContents::default(); collision_ids.len()];
        let columns = ParticleColumns::of(&self.known);
        let details = ParticleDetails::new(&columns, rules);
        for (index, &collision_id) in columns.vertex_id.iter().enumerate() {
            let particle = columns.particle(index);
            let found = FoundBy {
                standard: matches.standard.is_found[index],
                acts: matches.acts.is_found[index],
                chosen: matches.chosen.is_found[index],
            };
            count_particle(sums, rules, &particle, found);
            details.count(&particle, found.chosen, rules, sums);
            if let Some(collision) = index_of(collision_ids, collision_id) {
                let more = contribution_of(rules, &particle);
                let contents = &mut collisions[collision];
                contents.good += more.good;
                contents.visible += more.visible;
                contents.findable_primaries += more.findable_primaries;
            }
        }
        collisions
    }

    fn note_gaps_in_truth(&self, tally: &mut Tally) {
        tally.unknown.extend(self.unknown);
        let columns = ParticleColumns::of(&self.known);
        let unlisted = (0..self.known.particle_ids().len()).filter(|&index| !columns.is_listed(index)).count();
        if unlisted > 0 {
            tally.add(UNLISTED_PARTICLES, unlisted);
        }
        if self.vertices.is_some() && self.collisions.is_none() {
            tally.add(UNJUDGED_VERTICES, 1);
        }
    }
}

fn judged_slopes(track: &JudgedTrack, state: PlaneState) -> JudgedSlopes {
    JudgedSlopes {
        n_hits: track.n_hits,
        is_standard_match: track.standard.is_match,
        is_chosen_match: track.chosen.is_match,
        slopes: [state.tx0, state.ty0].into(),
        variances: [state.var_tx0, state.var_ty0].into(),
        qop: state.qop0,
        var_qop: state.var_qop,
    }
}

pub(super) fn fitted_track(tracks: &Tracks, row: usize) -> FittedTrack {
    FittedTrack {
        charge: tracks.charge[row] as f32,
        pt: tracks.pt[row],
        eta: tracks.eta[row],
        phi: tracks.phi[row],
        d0: tracks.d0[row],
        z0: tracks.z0[row],
        var_qopt: tracks.var_qopt[row],
        var_cot: tracks.var_cot[row],
        var_phi: tracks.var_phi[row],
        var_d0: tracks.var_d0[row],
        var_z0: tracks.var_z0[row],
    }
}
