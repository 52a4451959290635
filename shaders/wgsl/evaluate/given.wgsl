// The launch's constants and the rows of its tables, in the forms that the shared rules take.

#import evaluate/residuals.rs
#import evaluate/rules.rs

fn given_rules() -> EvaluationRules {
    return EvaluationRules(given.scope, given.standard, given.acts, given.chosen);
}

fn true_particle(row: u32) -> TrueParticle {
    var particle: TrueParticle;
    particle.is_listed = true;
    particle.is_prompt = particles_origin(row) == given.scope.prompt_origin;
    particle.collision = select(PILE_UP, SIGNAL, particles_vertex_id(row) == 0u);
    particle.pdg = u32(abs(particles_pdg(row)));
    particle.d0 = particles_d0(row);
    particle.z0 = particles_z0(row);
    particle.charge = f32(particles_charge(row));
    particle.pt = particles_pt(row);
    particle.eta = particles_eta(row);
    particle.phi = particles_phi(row);
    particle.x = particles_vx(row) - given.scope.beam_x;
    particle.y = particles_vy(row) - given.scope.beam_y;
    particle.z = particles_vz(row);
    particle.n_hits = particles_n_hits(row);
    particle.n_layers = particles_n_layers(row);
    return particle;
}

fn fitted_track(row: u32) -> FittedTrack {
    return FittedTrack(
        f32(tracks_charge(row)), tracks_pt(row), tracks_eta(row), tracks_phi(row), tracks_d0(row), tracks_z0(row),
        tracks_var_qopt(row), tracks_var_cot(row), tracks_var_phi(row), tracks_var_d0(row), tracks_var_z0(row),
    );
}
