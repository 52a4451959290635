//! The settings of the stage `follow`.

use crate::prelude::*;

/// The highest `follow.max_hits`.
pub(crate) const MAX_HITS: u32 = 256;

settings! {
    pub struct FollowSettings("follow") {
        /// The passes in which the follower finds and follows seeds, each on the hits that earlier passes left free.
        /// Every entry is a table of those keys of [pass] that differ in this pass. Passes are numbered from 0, as in
        /// `--set follow.passes.0.min_pt=1`.
        passes: Vec<toml::Table> = Vec::new();
        /// The keys of [pass] that differ for the seeds of an earlier stage or of `--from`. Those seeds are followed in
        /// an extra pass before all others, on which the keys that only concern seeding have no effect.
        given: toml::Table = toml::Table::new();
        /// The keys of [pass] that differ in the pass for the cores of jets, in which tracks may share clusters. It
        /// follows the first of `passes`, which leaves to it the crowded candidates above its `min_pt`. If this is
        /// empty there is no such pass, and no hit is on two tracks.
        cores: toml::Table = toml::Table::new();
        /// The number of times that the pass for the cores of jets runs. Each run seeds again, and sees the tracks of
        /// the runs before it. More runs find more tracks in the densest cores, and 0 turns the pass off.
        core_runs: u32 = 3, between(0.0, 20.0);
        /// The width in azimuth (rad) and in pseudorapidity over which the hits around a hit are counted, to tell the
        /// core of a jet. Raising it takes looser jets for cores, and takes longer.
        core_width: f64 = 0.015, between(1e-5, 0.1);
        /// The probability that the clusters of two tracks merge if they meet. Raising it makes tracks share more.
        share_chance: f64 = 1.0, between(1e-6, 1.0);
        /// The error that is added in quadrature to a cluster on several tracks, in pitches of its sensor.
        merged_error: f64 = 0.5, between(0.0, 100.0);
        /// The error that the follower adds in quadrature to any other cluster in the core of a jet, in pitches,
        /// because it may be merged too.
        core_error: f64 = 0.15, between(0.0, 100.0);
        /// The probability that a particle has a kink far beyond multiple scattering between two layers. A track that
        /// finds no further hit is sought in a wider window, unless a pion's decay is likelier there. Raising it joins
        /// more such pieces, and 0 joins none.
        kink_chance: f64 = 0.0, fraction;
        /// If hits have times, each hit of a seed may be this many standard deviations earlier than light, or later than
        /// a proton, from the hit before it. Raise it to find heavier particles, which takes longer.
        time_sigmas: f64 = 3.3, positive;
        /// The probability that a particle leaves no hit in a layer that it crosses. Each such hole adds the logarithm
        /// of this to a candidate's score, so raising it makes holes cheaper.
        hole_chance: f64 = 0.03, between(1e-6, 1.0);
        /// The probability that a particle leaves a further hit in a layer, on an overlapping module. Raising it makes
        /// the follower add such hits more readily.
        overlap_chance: f64 = 0.2, between(1e-6, 1.0);
        /// The probability that a particle stops or decays before its next layer. Raising it makes a candidate that
        /// ends early cheaper, and so favours ending a track over adding doubtful outer hits.
        end_chance: f64 = 0.05, between(1e-6, 1.0);
        /// The fraction of particles that are assumed to start away from the beam, as in decays. Raising it raises the
        /// score of candidates with a large impact parameter or without their innermost hits.
        displaced_share: f64 = 0.05, between(1e-6, 0.999);
        /// The number of rounds in which the candidates of a pass compete for shared hits. Candidates that are still
        /// undecided after the last round are dropped, so more rounds keep a few more tracks in dense events. The pass for
        /// the cores of jets has twice as many.
        rounds: u32 = 5, between(1.0, 50.0);
        /// The score that a candidate loses for each hit that another track has won, on top of that hit's equal share
        /// of its score. Raising it drops more of the candidates that overlap with a track.
        loss_penalty: f64 = 2.0, non_negative;
        /// Work limit: the most hits on one track. A candidate that reaches it is followed no further, with a warning.
        max_hits: u32 = 28, between(8.0, f64::from(MAX_HITS));
        /// Work limit: the most hits tried in finding the seeds of one middle hit, or in following one seed. A search
        /// that exceeds it ends with what it has found, with a warning. The hits of one cell of the search grid have
        /// together the tries of 100.
        max_tries: u32 = 20_000, positive;
        /// Work limit: the most hits tried in finding all seeds of one pass in one event, in thousands. An event that
        /// exceeds it is stopped, with a warning.
        max_thousand_tries: u32 = 100_000, between(1.0, 1e7);
        /// Work limit: the most hits in one cell of a layer's search grid, which spans 49 mrad in azimuth. The hits
        /// of a cell with more are left out, with a warning.
        max_hits_per_cell: u32 = 500, positive;
    }
}

settings! {
    pub struct PassSettings("pass") {
        /// The lowest transverse momentum of a seed, in GeV. Lowering it finds softer tracks, but widens the search
        /// windows, which costs time and fakes. In `triplet`, `tracking.min_pt` sets it for the passes that it concerns.
        min_pt: f64 = 0.5, between(0.01, 1e4);
        /// The assumed standard deviation of the true transverse impact parameter of seeds, in mm. Scattering, the
        /// hits' errors and the beam's width are added to it. Raising it finds tracks from decays, and takes longer.
        d0: f64 = 0.05, between(0.0, 1000.0);
        /// The largest distance in z between a seed's origin and the centre of the beam spot, in standard
        /// deviations of that region. Lowering it saves time, and loses the outermost collisions.
        z_sigmas: f64 = 3.5, positive;
        /// The number of strip layers, counted outwards along a track, that seeds may use beside the pixel layers.
        /// Raising it finds tracks with too few pixel hits, and takes longer.
        strip_layers: u32 = 0;
        /// If true, a seed may skip one layer between two of its hits. That finds tracks with a missing inner hit, and
        /// takes longer.
        skips: bool = false;
        /// If true, a seed need not point to the beam: any three hits on a helix will do, up to twice `d0` from it. That
        /// finds tracks from far decays and interactions, where the free hits are sparse.
        off_beam: bool = false;
        /// With `off_beam`, the pass is left out in an event with more hits than this. Raising it finds such tracks
        /// in more crowded events, and takes far longer there. With electrons, the pass runs only if this is changed.
        max_event_hits: u32 = 15_000, positive;
        /// With `off_beam`, a middle hit leaves out a layer that has more free hits than this in its window. Raising it
        /// finds such tracks in denser events, and takes far longer there.
        max_tops: u32 = 20, positive;
        /// The largest chi2 of a seed's bottom (innermost) hit against the helix through the beam and its other two
        /// hits, with 2 degrees of freedom. Raising it keeps tracks that scattered harder, and takes longer.
        seed_chi2: f64 = 16.0, positive;
        /// The lowest score at which a triplet of hits becomes a seed. A score is the natural logarithm of the odds
        /// that one particle made the hits, against chance. Lowering it follows more seeds, and takes longer.
        min_seed_score: f64 = 0.0;
        /// The lowest score (log-likelihood ratio) at which a candidate that has been followed inwards to the beam is
        /// followed outwards too. Raising it saves time, and loses tracks with poor inner hits.
        min_inner_score: f64 = 0.0;
        /// The lowest score (log-likelihood ratio) at which a candidate becomes a track. Raising it gives fewer fakes,
        /// and loses short tracks or leaves them to a later pass.
        min_score: f64 = 15.0;
        /// The number of seeds kept for each middle hit, likeliest first. Keeping 2 finds more tracks where hits are
        /// dense, and takes longer.
        seeds_per_hit: u32 = 1, between(1.0, 2.0);
        /// If true, only about one seed of each track is followed, which saves time. A seed is then dropped if a
        /// likelier one has the same top (outermost) hit, or if another triplet continues it outwards.
        thin: bool = false;
        /// The largest chi2 of a hit against the track's predicted position, with 2 degrees of freedom. Raising it
        /// keeps hits after hard scatters, and widens the search windows.
        max_chi2: f64 = 30.0, positive;
        /// The number of consecutive holes (crossed layers without a hit) at which following ends. The default of 2
        /// bridges single holes. Raising it bridges longer gaps, and takes longer.
        max_holes: u32 = 2, between(1.0, 20.0);
        /// The largest number of second choices of a hit or a hole that are followed as well, in each direction from a
        /// seed. Raising it corrects more wrong choices, and takes longer.
        branches: u32 = 2, between(0.0, 64.0);
        /// A second choice on a layer is followed only if its odds are above this fraction of the first choice's.
        /// Lowering it spends `branches` on less likely alternatives.
        branch_odds: f64 = 0.03, fraction;
        /// The smallest number of layers on which a track has a hit. Raising it gives fewer fakes, and loses short
        /// tracks.
        min_layers: u32 = 4, between(3.0, 256.0);
        /// The largest fraction of its hits that a candidate may lose to better tracks and still become a track.
        /// Raising it keeps more close pairs of tracks, and more fakes.
        max_lost: f64 = 0.3, fraction;
    }
}
