//! The figures of an evaluation, each with its rule and its denominator.

use std::fmt;

use serde_json::{Map, Value, json};

use super::Tally;

/// The central 68.27 % of a sample lies between these quantiles.
pub const ONE_SIGMA: [f64; 2] = [0.15865, 0.84135];

#[derive(Clone, Copy)]
enum Statistic {
    Count,
    Share,
    Mean,
    HalfWidth,
    MedianOf(&'static str),
}

use Statistic::{Count, HalfWidth, Mean, MedianOf, Share};

struct Group {
    title: &'static str,
    rule: &'static str,
    /// The group is shown if this figure was measured.
    needs: &'static str,
    figures: &'static [(&'static str, Statistic, &'static str)],
}

const FITS: &[(&str, Statistic, &str)] = &[
    ("charge_right", Share, "such tracks"),
    ("pt_bias", MedianOf("pt_resolution"), "tracks: median of pT / true pT - 1, in %"),
    ("pt_resolution", HalfWidth, "tracks: width of pT / true pT - 1, in %"),
    ("phi_resolution_mrad", HalfWidth, "tracks: width of phi - true phi"),
    ("d0_resolution_mm", HalfWidth, "tracks: width of d0 - true d0"),
    ("z0_resolution_mm", HalfWidth, "tracks: width of z0 - true z"),
    ("qopt_pull", HalfWidth, "tracks: width of the residual of q/pT over its error"),
    ("d0_pull", HalfWidth, "tracks: the same for d0"),
    ("z0_pull", HalfWidth, "tracks: the same for z0"),
];

const GROUPS: [Group; 10] = [
    Group {
        title: "Tracks",
        rule: "A track of 3 or more hits matches the particle that made at least 75 % of them.\n\
            Hard: pT > 0.9 GeV and |eta| < 2.5. Near: made within 1 mm of the beam.",
        needs: "silicon",
        figures: &[
            ("tracks", Count, "in all events"),
            ("efficiency_4_layers", Share, "hard particles on 4 or more layers"),
            ("efficiency_3_layers", Share, "hard particles on 3 or more layers"),
            ("efficiency_3_layers_near_beam", Share, "hard, near particles on 3 or more layers"),
            ("efficiency_soft", Share, "near particles of 0.5 to 0.9 GeV, |eta| < 2.5, on 4 or more layers"),
            ("efficiency_times_acceptance", Share, "hard particles in the truth, with hits or without"),
            ("efficiency_all_particles", Share, "particles in the truth, of any pT and eta"),
            ("fake", Share, "tracks match no particle"),
            ("duplicate", Share, "tracks match a particle that another track matches"),
        ],
    },
    Group {
        title: "Fits",
        rule: "For matched tracks of 4 or more hits from hard, prompt particles, against the production point.\n\
            A width is half the central 68.27 % interval.",
        needs: "silicon",
        figures: FITS,
    },
    Group {
        title: "TPC tracks",
        rule: "A track matches the particle that made at least 90 % of its clusters, and finds it with half of its first leg's.\n\
            Central: prompt, pT > 0.2 GeV and |eta| < 0.9. Findable: central, with 70 or more clusters.",
        needs: "tpc",
        figures: &[
            ("tracks", Count, "in all events"),
            ("efficiency", Share, "findable particles"),
            ("efficiency_central", Share, "central particles, with clusters or without"),
            ("efficiency_all_primaries", Share, "prompt particles of any pT with |eta| < 0.9"),
            ("clone", Share, "tracks on the first leg of a findable particle are not the only one there"),
            ("clone_all_tracks", Share, "tracks are on the first leg of a particle that has another there"),
            ("fake", Share, "tracks match no particle"),
        ],
    },
    Group {
        title: "Fits",
        rule: "For the tracks that find a findable particle, against the production point.\n\
            A width is half the central 68.27 % interval.",
        needs: "tpc",
        figures: FITS,
    },
    Group {
        title: "Vertices",
        rule: "A vertex matches the collision within 1 mm (TPC: 10) that gives at least 2 and at least half of its tracks.",
        needs: "vertices",
        figures: &[
            ("vertices", Count, "in all events"),
            ("tracks_on_vertices", Count, "in all events"),
            ("vertex_efficiency", Share, "collisions with 3 hard, near particles on 4 or more layers"),
            ("vertex_efficiency_all", Share, "collisions, visible or not"),
            ("vertex_fake", Share, "vertices match no collision"),
            ("vertex_merged", Share, "vertices match, and have 2 tracks and 20 % from a second collision"),
            ("vertex_split", Share, "vertices match the collision of a vertex of better rank"),
            ("vertex_z_resolution_mm", HalfWidth, "found collisions: width of z - true z"),
            ("vertex_z_pull", HalfWidth, "found collisions: width of that over its error"),
        ],
    },
    Group {
        title: "Seeds",
        rule: "A seed matches the particle that made all three of its hits.\n\
            Findable: |eta| < 2.5 and 9 or more hits, as in ACTS.",
        needs: "seeds",
        figures: &[
            ("seeds", Count, "in all events"),
            ("seed_efficiency", Share, "findable particles of 1 GeV or more"),
            ("seed_efficiency_soft", Share, "findable particles of 0.5 to 1 GeV"),
            ("seed_efficiency_3_layers", Share, "particles above 0.9 GeV, |eta| < 2.5, on 3 or more layers"),
            ("seed_fake", Share, "seeds match no particle"),
            ("seed_duplicate", Share, "seeds match a particle that another seed matches"),
        ],
    },
    Group {
        title: "Tracks by ACTS's double matching",
        rule: "A track matches a particle if at least half of the hits of each are shared.\n\
            Findable: |eta| < 2.5 and 9 or more hits.",
        needs: "acts_efficiency",
        figures: &[
            ("acts_efficiency", Share, "findable particles of 1 GeV or more"),
            ("acts_efficiency_soft", Share, "findable particles of 0.5 to 1 GeV"),
            ("acts_fake", Share, "tracks match no particle"),
            ("acts_duplicate", Share, "tracks match a particle that another track matches"),
        ],
    },
    Group {
        title: "Vertices by z alone",
        rule: "Vertices and collisions pair one to one within 0.5 mm, the closest first.",
        needs: "acts_vertex_efficiency",
        figures: &[
            ("acts_vertex_efficiency", Share, "collisions with 2 findable primaries of 0.5 GeV or more"),
            ("acts_vertex_unmatched", Share, "vertices pair with no collision"),
        ],
    },
    Group {
        title: "TrackML",
        rule: "A track counts if more than half of its hits, and of its particle's, are shared; a hit is on its first track.\n\
            The labels and weights are the input's: with inferred ones, this is no official score.",
        needs: "trackml_score",
        figures: &[
            ("trackml_score", Mean, "events: weight of the hits found, by the column `weight`"),
            ("trackml_score_primary", Mean, "events: the same by `weight_primary`"),
            ("trackml_fake", Share, "tracks have at most half of their hits from one particle"),
            ("trackml_duplicate", Share, "tracks have most hits from a particle that another has too"),
            ("shared_hits", Share, "hits of tracks are on an earlier track too"),
        ],
    },
    Group {
        title: "By the chosen criteria",
        rule: "",
        needs: "criteria_efficiency",
        figures: &[
            ("criteria_efficiency", Share, "selected particles"),
            ("criteria_fake", Share, "tracks or seeds match no particle"),
            ("criteria_duplicate", Share, "tracks or seeds match a particle that an earlier one matches"),
        ],
    },
];

#[derive(Default)]
pub struct Figure {
    /// `None` where the denominator is zero.
    pub value: Option<f64>,
    /// Only a share has one.
    pub numerator: Option<u64>,
    pub denominator: Option<u64>,
    pub interval: Option<[f64; 2]>,
}

/// Figures that share a rule, each with its name and with what its denominator counts.
pub struct Figures {
    pub title: &'static str,
    pub rule: String,
    pub figures: Vec<(&'static str, Figure, &'static str)>,
}

pub struct Report(pub Tally);

impl Report {
    fn groups(&self) -> impl Iterator<Item = &'static Group> {
        GROUPS.iter().filter(|group| self.0.has(group.needs) || (group.needs == "silicon" && self.0.events == 0))
    }

    fn rule(&self, group: &Group) -> String {
        let chosen = self.0.criteria.as_ref().filter(|_| group.rule.is_empty());
        chosen.map_or_else(
            || group.rule.to_owned(),
            |own| format!("Matched: {}.\nSelected: {}.", own.matching(), own.selection()),
        )
    }

    pub fn figures(&self) -> impl Iterator<Item = Figures> {
        self.groups().map(|group| Figures {
            title: group.title,
            rule: self.rule(group).replace('\n', " "),
            figures: group
                .figures
                .iter()
                .map(|&(name, statistic, of)| (name, self.figure(name, statistic), of))
                .collect(),
        })
    }

    fn figure(&self, name: &str, statistic: Statistic) -> Figure {
        let of_sample = |size: usize, value| Figure { value, denominator: Some(size as u64), ..Figure::default() };
        match statistic {
            Count => Figure { value: Some(self.0.count(name) as f64), ..Figure::default() },
            Share => {
                let share = self.0.share(name);
                Figure {
                    value: share.percent(),
                    numerator: Some(share.part),
                    denominator: Some(share.whole),
                    interval: share.interval(),
                }
            }
            Mean => {
                let (size, mean) = self.0.mean(name);
                of_sample(size, mean)
            }
            HalfWidth => {
                let (size, ends) = self.0.quantiles(name, ONE_SIGMA);
                of_sample(size, ends.map(|[low, high]| 0.5 * (high - low)))
            }
            MedianOf(sample) => {
                let (size, median) = self.0.quantiles(sample, [0.5]);
                of_sample(size, median.map(|[median]| median))
            }
        }
    }

    /// Each figure by its name, with rates in percent, and then the same names under `details`.
    pub fn json(&self) -> Value {
        let (mut figures, mut details) = (Map::from_iter([("events".to_owned(), json!(self.0.events))]), Map::new());
        for group in self.groups() {
            for &(name, statistic, meaning) in group.figures {
                let Figure { value, numerator, denominator, interval } = self.figure(name, statistic);
                figures.insert(
                    name.to_owned(),
                    if let Count = statistic { json!(self.0.count(name)) } else { json!(value) },
                );
                let rule = self.rule(group).replace('\n', " ");
                let detail = json!({ "numerator": numerator, "denominator": denominator, "interval": interval, "of": meaning, "rule": rule });
                details.insert(name.to_owned(), detail);
            }
        }
        figures.insert("details".to_owned(), details.into());
        figures.extend(self.0.criteria.as_ref().map(|criteria| ("criteria".to_owned(), json!(criteria))));
        figures.into()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Physics of {} events. Intervals are Wilson's, at 68 %.", self.0.events)?;
        for group in self.groups() {
            writeln!(out, "\n{}. {}", group.title, self.rule(group))?;
            for &(name, statistic, meaning) in group.figures {
                let figure = self.figure(name, statistic);
                let value = match (figure.value, statistic) {
                    (None, _) => "-  ".to_owned(),
                    (Some(value), Count) => format!("{value}  "),
                    (Some(value), Share) => format!("{value:.2} %"),
                    (Some(value), Mean) => format!("{value:.4}  "),
                    (Some(value), _) => format!("{value:.3}  "),
                };
                let interval = figure.interval.map_or(String::new(), |[low, high]| format!("[{low:.2}, {high:.2}]"));
                let numerator = figure.numerator.map_or(String::new(), |part| format!("{part} of "));
                let denominator = figure.denominator.map_or(String::new(), |whole| format!("{whole} "));
                writeln!(out, "  {name:<30}{value:>9} {interval:<16} {numerator}{denominator}{meaning}")?;
            }
        }
        Ok(())
    }
}
