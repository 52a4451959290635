//! The list of all figures: their names, their rules, and what they need of the truth.

use helixa_io::events::truth::Quantity::{
    self, Charge, Collision, Eta, Layers, Origin, Phi, ProductionXy, ProductionZ, Pt,
};

use self::Statistic::{Count, HalfWidth, Mean, MedianOf, PerTrack, Share};

#[derive(Clone, Copy)]
pub(super) enum Statistic {
    Count,
    Share,
    Mean,
    /// The mean of a count, which is kept as a share.
    PerTrack,
    /// Half of the central 68.27 % interval.
    HalfWidth,
    /// The median of another figure's sample.
    MedianOf(&'static str),
}

pub(super) struct Definition {
    pub name: &'static str,
    pub statistic: Statistic,
    /// The properties of the true particles that it cannot be computed without.
    pub needs: &'static [Quantity],
    /// It is printed after the numerator and the denominator, as in "95 of 100 tracks match no particle".
    pub meaning: &'static str,
}

/// Figures that share a rule.
pub(super) struct Group {
    pub title: &'static str,
    /// It is empty if the user's criteria are the rule.
    pub rule: &'static str,
    /// The group is shown if something was counted under this name.
    pub shown_with: &'static str,
    pub figures: &'static [Definition],
}

const fn figure(
    name: &'static str,
    statistic: Statistic,
    needs: &'static [Quantity],
    meaning: &'static str,
) -> Definition {
    Definition { name, statistic, needs, meaning }
}

/// The efficiency by the user's criteria, whose needs follow from those.
pub(super) const CRITERIA_EFFICIENCY: &str = "criteria_efficiency";

/// A group that is shown with this is shown if any of its figures was counted, and prints only those.
pub(super) const ANY_FIGURE: &str = "";

const DECAYS: &[Quantity] = &[Charge, Pt, Eta, Phi, ProductionXy, ProductionZ, Origin];

#[rustfmt::skip]
const FITS: &[Definition] = &[
    figure("charge_right", Share, &[Charge, Pt, Eta, Origin], "tracks have the right charge"),
    figure("pt_bias", MedianOf("pt_resolution"), &[Pt, Eta, Origin], "tracks: median of pT / true pT - 1, in %"),
    figure("pt_resolution", HalfWidth, &[Pt, Eta, Origin], "tracks: width of pT / true pT - 1, in %"),
    figure("phi_resolution_mrad", HalfWidth, &[Pt, Eta, Phi, Origin], "tracks: width of phi - true phi"),
    figure("d0_resolution_mm", HalfWidth, &[Pt, Eta, Phi, ProductionXy, Origin], "tracks: width of d0 - true d0"),
    figure("z0_resolution_mm", HalfWidth, &[Pt, Eta, ProductionXy, ProductionZ, Origin],
        "tracks: width of z0 - true z0"),
    figure("qopt_pull", HalfWidth, &[Charge, Pt, Eta, Origin], "tracks: width of (q/pT - true q/pT) / its error"),
    figure("d0_pull", HalfWidth, &[Pt, Eta, Phi, ProductionXy, Origin], "tracks: width of (d0 - true d0) / its error"),
    figure("z0_pull", HalfWidth, &[Pt, Eta, ProductionXy, ProductionZ, Origin],
        "tracks: width of (z0 - true z0) / its error"),
];

#[rustfmt::skip]
pub(super) const GROUPS: [Group; 19] = [
    Group {
        title: "Tracks",
        rule: "A track of 3 or more hits matches the particle that made at least 75 % of them, and so finds it.\n\
            A hard particle has pT > 0.9 GeV and |eta| < 2.5. \"Near the beam\" means produced within 1 mm of it.",
        shown_with: "silicon",
        figures: &[
            figure("tracks", Count, &[], "in all events"),
            figure("efficiency_4_layers", Share, &[Pt, Eta, Layers], "hard particles on 4 or more layers are found"),
            figure("efficiency_3_layers", Share, &[Pt, Eta, Layers], "hard particles on 3 or more layers are found"),
            figure("efficiency_3_layers_near_beam", Share, &[Pt, Eta, ProductionXy, Layers],
                "hard particles from near the beam, on 3 or more layers, are found"),
            figure("efficiency_soft", Share, &[Pt, Eta, ProductionXy, Layers],
                "particles from near the beam, of 0.5 to 0.9 GeV, |eta| < 2.5 and 4 or more layers, are found"),
            figure("efficiency_times_acceptance", Share, &[Pt, Eta], "hard particles, with hits or without, are found"),
            figure("efficiency_all_particles", Share, &[], "listed particles, of any pT and eta, are found"),
            figure("fake", Share, &[], "tracks match no particle"),
            figure("duplicate", Share, &[], "tracks match a particle that another track matches"),
        ],
    },
    Group {
        title: "Fits",
        rule: "Tracks of 4 or more hits that match a hard particle from the collision itself are compared with it\n\
            at its closest approach to the beam. The true pT is divided by the size of the charge.\n\
            A width is half of the central 68.27 % interval. With right errors, a pull is 1.",
        shown_with: "silicon",
        figures: FITS,
    },
    Group {
        title: "TPC tracks",
        rule: "A track matches the particle that made at least 90 % of its clusters. It finds that particle if it\n\
            has half of the clusters of its first leg, which ends where it curls back. A central particle comes from\n\
            the collision itself, with pT > 0.2 GeV and |eta| < 0.9. It is findable if it has 70 or more clusters.",
        shown_with: "tpc",
        figures: &[
            figure("tracks", Count, &[], "in all events"),
            figure("efficiency", Share, &[Pt, Eta, Origin], "findable particles are found"),
            figure("efficiency_central", Share, &[Charge, Pt, Eta, Origin],
                "central particles, with clusters or without, are found"),
            figure("efficiency_all_primaries", Share, &[Charge, Eta, Origin],
                "particles from the collision, of any pT with |eta| < 0.9, are found"),
            figure("clone", Share, &[Pt, Eta, Origin],
                "tracks on the first leg of a findable particle repeat an earlier track there"),
            figure("clone_all_tracks", Share, &[], "tracks repeat an earlier track on a particle's first leg"),
            figure("fake", Share, &[], "tracks match no particle"),
        ],
    },
    Group {
        title: "Fits",
        rule: "Tracks that find a findable particle are compared with it at its closest approach to the beam.\n\
            The true pT is divided by the size of the charge.\n\
            A width is half of the central 68.27 % interval. With right errors, a pull is 1.",
        shown_with: "tpc",
        figures: FITS,
    },
    Group {
        title: "Tracks",
        rule: "A track of 3 or more hits matches the particle that made at least 75 % of them, and so finds it.\n\
            A primary particle is from the collision itself, or is the beam's. For vertices every particle is hard.",
        shown_with: "planes",
        figures: &[
            figure("tracks", Count, &[], "in all events"),
            figure("efficiency", Share, &[Layers], "particles on 3 or more layers are found"),
            figure("efficiency_primary", Share, &[Origin, Layers], "primary particles on 4 or more layers are found"),
            figure("efficiency_5_gev", Share, &[Pt, Eta, Layers],
                "particles of 5 GeV or more on 3 or more layers are found"),
            figure("efficiency_all_particles", Share, &[], "listed particles, with hits or without, are found"),
            figure("fake", Share, &[], "tracks match no particle"),
            figure("duplicate", Share, &[], "tracks match a particle that another track matches"),
        ],
    },
    Group {
        title: "Slopes",
        rule: "Tracks of 4 or more hits that match a primary particle are compared with it where it began.\n\
            A width is half of the central 68.27 % interval. With right errors, a pull is 1.",
        shown_with: "tx_pull",
        figures: &[
            figure("tx_resolution_mrad", HalfWidth, &[Eta, Phi, Origin], "tracks: width of tx - true tx"),
            figure("ty_resolution_mrad", HalfWidth, &[Eta, Phi, Origin], "tracks: width of ty - true ty"),
            figure("tx_pull", HalfWidth, &[Eta, Phi, Origin], "tracks: width of (tx - true tx) / its error"),
            figure("ty_pull", HalfWidth, &[Eta, Phi, Origin], "tracks: width of (ty - true ty) / its error"),
        ],
    },
    Group {
        title: "Momenta",
        rule: "These are the tracks of the slopes that have crossed enough field to measure their momentum.",
        shown_with: "qop_pull",
        figures: &[
            figure("charge_right", Share, &[Charge, Origin], "tracks have the right charge"),
            figure("p_bias", MedianOf("p_resolution"), &[Charge, Pt, Eta, Origin], "tracks: median of p / true p - 1, in %"),
            figure("p_resolution", HalfWidth, &[Charge, Pt, Eta, Origin], "tracks: width of p / true p - 1, in %"),
            figure("qop_pull", HalfWidth, &[Charge, Pt, Eta, Origin], "tracks: width of (q/p - true q/p) / its error"),
        ],
    },
    Group {
        title: "At the beam",
        rule: "Tracks of 4 or more hits that match a primary particle are compared with it at its closest approach\n\
            to the beam. Without a field, the errors are those of the assumed momentum.",
        shown_with: "planes_at_beam",
        figures: &[
            figure("phi_resolution_mrad", HalfWidth, &[Phi, Origin], "tracks: width of phi - true phi"),
            figure("d0_resolution_mm", HalfWidth, &[Phi, ProductionXy, Origin], "tracks: width of d0 - true d0"),
            figure("z0_resolution_mm", HalfWidth, &[Eta, ProductionXy, ProductionZ, Origin], "tracks: width of z0 - true z0"),
            figure("d0_pull", HalfWidth, &[Phi, ProductionXy, Origin], "tracks: width of (d0 - true d0) / its error"),
            figure("z0_pull", HalfWidth, &[Eta, ProductionXy, ProductionZ, Origin], "tracks: width of (z0 - true z0) / its error"),
        ],
    },
    Group {
        title: "Hits of tracks",
        rule: "A hole is a layer or a pad row between a track's first and last hit, which it crosses without a hit.\n\
            A shared hit is on another track too.",
        shown_with: "hits_per_track",
        figures: &[
            figure("hits_per_track", PerTrack, &[], "tracks: mean number of hits"),
            figure("holes_per_track", PerTrack, &[], "tracks: mean number of holes"),
            figure("shared_hits_per_track", PerTrack, &[], "tracks: mean number of shared hits"),
        ],
    },
    Group {
        title: "Kinds of particle",
        rule: "These are among the particles that `--criteria` selects. The signal is an event's first collision, and\n\
            a true jet is a cone of radius 0.4 with 10 GeV in its charged particles.",
        shown_with: ANY_FIGURE,
        figures: &[
            figure("efficiency_signal", Share, &[Collision], "particles of the signal are found"),
            figure("efficiency_pileup", Share, &[Collision], "particles of the pile-up are found"),
            figure("efficiency_in_jets", Share, &[Collision, Pt, Eta, Phi], "particles of the signal within 0.4 of a true jet's axis are found"),
            figure("efficiency_jet_cores", Share, &[Collision, Pt, Eta, Phi], "particles of the signal within 0.05 of that axis are found"),
            figure("efficiency_displaced", Share, &[Phi, ProductionXy], "particles with |d0| > 1 mm, prompt or not, are found"),
            figure("efficiency_electrons", Share, &[], "electrons are found"),
            figure("efficiency_muons", Share, &[], "muons are found"),
            figure("efficiency_pions", Share, &[], "pions are found"),
            figure("efficiency_kaons", Share, &[], "kaons are found"),
            figure("efficiency_protons", Share, &[], "protons are found"),
            figure("efficiency_other_species", Share, &[], "particles of other species are found"),
        ],
    },
    Group {
        title: "Fits of particles that are not prompt",
        rule: "Each that `--criteria` would select if it were prompt is compared with the first track that finds it.",
        shown_with: ANY_FIGURE,
        figures: &[
            figure("displaced_pt_resolution", HalfWidth, &[Pt, Origin], "tracks: width of pT / true pT - 1, in %"),
            figure("displaced_d0_resolution_mm", HalfWidth, &[Phi, ProductionXy, Origin], "tracks: width of d0 - true d0"),
            figure("displaced_z0_resolution_mm", HalfWidth, &[Eta, ProductionXy, ProductionZ, Origin], "tracks: width of z0 - true z0"),
        ],
    },
    Group {
        title: "Vertices",
        rule: "A vertex matches a collision, and so finds it, if at least 2 and at least half of its tracks come\n\
            from that collision, and if it is within 1 mm of it in z (10 mm in a TPC).",
        shown_with: "vertices",
        figures: &[
            figure("vertices", Count, &[], "in all events"),
            figure("tracks_on_vertices", Count, &[], "in all events"),
            figure("vertex_efficiency", Share, &[Pt, Eta, ProductionXy, Collision, Layers],
                "collisions are found, of those with 3 hard particles from near the beam on 4 or more layers"),
            figure("vertex_efficiency_all", Share, &[Collision], "collisions, visible or not, are found"),
            figure("vertex_fake", Share, &[Collision], "vertices match no collision"),
            figure("vertex_merged", Share, &[Collision],
                "vertices match, but also have at least 2 tracks, and 20 % of all, from a second collision"),
            figure("vertex_split", Share, &[Collision], "vertices match the same collision as a vertex of better rank"),
            figure("vertex_z_resolution_mm", HalfWidth, &[Collision], "found collisions: width of z - true z"),
            figure("vertex_z_pull", HalfWidth, &[Collision], "found collisions: width of (z - true z) / its error"),
            figure("leading_vertex_is_hard", Share, &[Collision],
                "events have the vertex of rank 0 on their first collision, which is the signal if there is one"),
            figure("vertex_x_resolution_um", HalfWidth, &[Collision], "found collisions: width of x - true x"),
            figure("vertex_y_resolution_um", HalfWidth, &[Collision], "found collisions: width of y - true y"),
            figure("vertex_x_pull", HalfWidth, &[Collision], "found collisions: width of (x - true x) / its error"),
            figure("vertex_y_pull", HalfWidth, &[Collision], "found collisions: width of (y - true y) / its error"),
        ],
    },
    Group {
        title: "Times",
        rule: "Tracks with a timed hit that match a particle from the collision itself are compared with that\n\
            collision, and so is the vertex that finds it.",
        shown_with: "t0_pull",
        figures: &[
            figure("t0_resolution_ps", HalfWidth, &[Origin, Collision], "tracks: width of t0 - true t"),
            figure("t0_pull", HalfWidth, &[Origin, Collision], "tracks: width of (t0 - true t) / its error"),
            figure("vertex_t_resolution_ps", HalfWidth, &[Collision], "found collisions: width of t - true t"),
            figure("vertex_t_pull", HalfWidth, &[Collision], "found collisions: width of (t - true t) / its error"),
        ],
    },
    Group {
        title: "Secondary vertices",
        rule: "A true vertex is a point off the collisions at which two or more particles with tracks were made.\n\
            A vertex matches it if it holds two of those tracks. A V0 is found only under its own name.",
        shown_with: "secondary_vertices",
        figures: &[
            figure("secondary_vertices", Count, &[], "in all events"),
            figure("k0s_efficiency", Share, DECAYS, "K0S with two tracks are found"),
            figure("k0s_purity", Share, DECAYS, "K0S candidates are K0S"),
            figure("k0s_mass_bias_mev", MedianOf("k0s_mass_width_mev"), &[], "K0S candidates: median of mass - true mass"),
            figure("k0s_mass_width_mev", HalfWidth, &[], "K0S candidates: width of the mass"),
            figure("lambda_efficiency", Share, DECAYS, "Lambdas with two tracks are found"),
            figure("lambda_purity", Share, DECAYS, "Lambda candidates are Lambdas"),
            figure("conversion_efficiency", Share, DECAYS, "conversions with two tracks are found"),
            figure("conversion_purity", Share, DECAYS, "candidates for conversions are conversions"),
            figure("inclusive_efficiency", Share, DECAYS, "other decays with two or more tracks are found"),
            figure("inclusive_purity", Share, DECAYS, "other vertices match a true one"),
        ],
    },
    Group {
        title: "Seeds",
        rule: "A seed matches the particle that made all three of its hits, and so finds it.\n\
            As in ACTS, a findable particle has |eta| < 2.5 and 9 or more hits.",
        shown_with: "seeds",
        figures: &[
            figure("seeds", Count, &[], "in all events"),
            figure("seed_efficiency", Share, &[Pt, Eta], "findable particles of 1 GeV or more are found"),
            figure("seed_efficiency_soft", Share, &[Pt, Eta], "findable particles of 0.5 to 1 GeV are found"),
            figure("seed_efficiency_3_layers", Share, &[Pt, Eta, Layers],
                "particles above 0.9 GeV, |eta| < 2.5, on 3 or more layers are found"),
            figure("seed_fake", Share, &[], "seeds match no particle"),
            figure("seed_duplicate", Share, &[], "seeds match a particle that another seed matches"),
        ],
    },
    Group {
        title: "Tracks by ACTS's double matching",
        rule: "A track matches a particle if each has at least half of the other's hits.\n\
            A findable particle has |eta| < 2.5 and 9 or more hits.",
        shown_with: "acts_efficiency",
        figures: &[
            figure("acts_efficiency", Share, &[Pt, Eta], "findable particles of 1 GeV or more are found"),
            figure("acts_efficiency_soft", Share, &[Pt, Eta], "findable particles of 0.5 to 1 GeV are found"),
            figure("acts_fake", Share, &[], "tracks match no particle"),
            figure("acts_duplicate", Share, &[], "tracks match a particle that another track matches"),
        ],
    },
    Group {
        title: "Vertices by z alone",
        rule: "Each vertex is paired with at most one collision within 0.5 mm in z, starting with the closest pair.",
        shown_with: "acts_vertex_efficiency",
        figures: &[
            figure("acts_vertex_efficiency", Share, &[Pt, Eta, Origin, Collision],
                "collisions with 2 findable primaries of 0.5 GeV or more are paired"),
            figure("acts_vertex_unmatched", Share, &[], "vertices pair with no collision"),
        ],
    },
    Group {
        title: "TrackML",
        rule: "A track scores if it and a particle each have more than half of the other's hits. A shared hit belongs\n\
            to its first track. The score is the official one only if the input has the official labels and weights.",
        shown_with: "trackml_score",
        figures: &[
            figure("trackml_score", Mean, &[], "events: share of the column `weight` that is on scoring tracks"),
            figure("trackml_score_primary", Mean, &[], "events: share of `weight_primary` that is on scoring tracks"),
            figure("trackml_fake", Share, &[], "tracks have at most half of their hits from one particle"),
            figure("trackml_duplicate", Share, &[], "tracks have most of their hits from an earlier track's particle"),
            figure("shared_hits", Share, &[], "hits of tracks are on an earlier track too"),
        ],
    },
    Group {
        title: "By the chosen criteria",
        rule: "",
        shown_with: CRITERIA_EFFICIENCY,
        figures: &[
            figure(CRITERIA_EFFICIENCY, Share, &[], "selected particles are found"),
            figure("criteria_fake", Share, &[], "tracks or seeds match no particle"),
            figure("criteria_duplicate", Share, &[], "tracks or seeds match a particle that an earlier one matches"),
        ],
    },
];
