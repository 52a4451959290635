fn is_member(track: ListedTrack, centre: f32) -> bool {
    return track.is_selected != 0u && (track.z0 - centre) * (track.z0 - centre) <= given.annealing.max_chi2 * track.var_z0;
}
