// The tables of particles and of ancestors. Each lane takes the family of one primary.

#import simulation/apparatus.wgsl
#import simulation/family.rs
#import simulation/history.rs
#import simulation/history.wgsl

fn Register_add_listed(row: u32, birth: Birth, its: Description) {
    let at = birth.position;
    set_particles(particles_begin(birth.event) + row, Particle(
        birth.id, birth.collision, birth.origin, birth.pdg, birth.charge, its.pt, its.eta, its.phi, at.x, at.y, at.z,
        its.hits, its.layers, its.d0, its.z0, its.parent_id,
    ));
}

fn Register_add_ancestor(row: u32, birth: Birth, its: Description) {
    let at = birth.position;
    set_ancestors(ancestors_begin(birth.event) + row, Ancestor(
        birth.id, birth.collision, birth.origin, birth.pdg, birth.charge, its.pt, its.eta, its.phi, at.x, at.y, at.z,
        its.parent_id,
    ));
}

#kernel COUNT_FAMILIES
fn count_families(row: u32) {
    let census = count_family(row);
    set_families_listed(row, census.listed);
    set_families_ancestors(row, census.ancestors);
}

#kernel REGISTER_FAMILIES
fn register_families(row: u32) {
    if (families_listed(row) == 0u) { return; }
    let event = births_row(row).event;
    let listed_before = families_first_listed(row) - particles_begin(event);
    let ancestors_before = families_first_ancestor(row) - ancestors_begin(event);
    register_family(row, Census(listed_before, ancestors_before), particles_end(event) - particles_begin(event));
}
