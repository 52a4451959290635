// The twin of `perigee_of` in systems/src/vertexing/mod.rs.

#import vertexing/perigee.rs

fn perigee_of(row: u32) -> Perigee {
    let track = tracks_row(row);
    let per_qopt = -given.beam.bending;
    return Perigee(
        vec2(cos(track.phi), sin(track.phi)),
        track.d0,
        track.z0,
        sinh(track.eta),
        per_qopt * f32(track.charge) / track.pt,
        track.pt,
        vec3(track.var_d0, track.var_phi, per_qopt * per_qopt * track.var_qopt),
        vec3(track.cov_phi_d0, per_qopt * track.cov_d0_qopt, per_qopt * track.cov_phi_qopt),
        vec3(track.var_z0, track.cov_cot_z0, track.var_cot),
        track_couplings_cov_d0_z0(row),
    );
}
