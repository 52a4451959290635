//! Which particles count, and when a track has found one.

use std::collections::BTreeSet;

use helixa_core::settings::section;
use helixa_core::{Error, Result, settings};
use helixa_io::events::truth::Quantity;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::binned::Variable;
use super::kind::TrackKind;

const PRESETS: [&str; 6] = ["cms", "acts", "trackml", "alice", "planes", "all"];
const CHARGED: &str = "charged";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CollisionKind {
    Signal,
    Pileup,
}

settings! {
    /// The defaults select every charged particle, and match as CMS does.
    pub struct Criteria("criteria") {
        /// Lowest true pT in GeV at which a particle counts towards the efficiency.
        min_pt: f64 = 0.0, non_negative;
        /// Lowest true momentum in GeV at which a particle counts.
        min_p: Option<f64> = None, positive;
        /// A particle counts only if its true |eta| is below this value.
        max_eta: Option<f64> = None, positive;
        /// Smallest number of layers, or pad rows in a TPC, on which a particle must have hits to count.
        min_layers: u32 = 0;
        /// Smallest number of hits that a particle must have made to count.
        min_hits: u32 = 0;
        /// A particle counts only if it is produced within this distance in mm of the beam.
        max_radius: Option<f64> = None, positive;
        /// A particle counts only if its true |d0| is at least this, in mm.
        min_d0: Option<f64> = None, positive;
        /// A particle counts only if its true |d0| is below this, in mm.
        max_d0: Option<f64> = None, positive;
        /// Count only the species with this PDG code, such as 11 or 211, and its antiparticle.
        pdg: Option<u32> = None, positive;
        /// Count only the particles of the "signal", which is an event's first collision, or only those of the "pileup".
        collision: Option<CollisionKind> = None;
        /// Count only particles from the collision itself, and none from decays or from interactions in matter.
        prompt_only: bool = false;
        /// Smallest share of a track's hits, from 0 to 1, that one particle must have made for the track to match it.
        purity: f64 = 0.75, fraction;
        /// Smallest share of a particle's hits, from 0 to 1, that a matching track must have to find it.
        completeness: f64 = 0.0, fraction;
        /// Demand that `purity` and `completeness` are exceeded, and not just reached.
        strict: bool = false;
        /// Count a track as a fake if it reaches `purity` but not `completeness`.
        incomplete_is_fake: bool = false;
        /// For completeness and duplicates, look only at the hits before the particle first curls back to the beam.
        first_leg: bool = false;
    }
}

fn joined(demands: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    demands.into_iter().flatten().reduce(|first, second| format!("{first}, {second}"))
}

impl Criteria {
    /// The criteria of `efficiency_4_layers`, `fake` and `duplicate`.
    pub fn cms() -> Self {
        Self { min_pt: 0.9, max_eta: Some(2.5), min_layers: 4, ..Self::default() }
    }

    /// The criteria of `acts_efficiency`, `acts_fake` and `acts_duplicate`.
    pub fn acts() -> Self {
        let selection = Self { min_pt: 1.0, max_eta: Some(2.5), min_hits: 9, ..Self::default() };
        Self { purity: 0.5, completeness: 0.5, incomplete_is_fake: true, ..selection }
    }

    /// The challenge's double majority, for the particles that its score gives a weight.
    pub fn trackml() -> Self {
        Self { min_pt: 0.05, min_hits: 4, purity: 0.5, completeness: 0.5, strict: true, ..Self::default() }
    }

    /// The criteria of a TPC's `efficiency`, `fake` and `clone_all_tracks`.
    pub fn alice() -> Self {
        let selection = Self { min_pt: 0.2, max_eta: Some(0.9), min_hits: 70, prompt_only: true, ..Self::default() };
        Self { purity: 0.9, completeness: 0.5, first_leg: true, ..selection }
    }

    /// The criteria of `efficiency`, `fake` and `duplicate` for the tracks of the planar stages.
    pub fn planes() -> Self {
        Self { min_layers: 3, ..Self::default() }
    }

    pub fn usual(kind: TrackKind) -> Self {
        match kind {
            TrackKind::Helices => Self::cms(),
            TrackKind::Tpc => Self::alice(),
            _ => Self::planes(),
        }
    }

    /// Applies `words` in their order: each is a preset, or `key=value`.
    pub fn changed_by(self, words: &[String]) -> Result<Self> {
        words.iter().try_fold(self, |criteria, word| match word.trim() {
            "cms" => Ok(Self::cms()),
            "acts" => Ok(Self::acts()),
            "trackml" => Ok(Self::trackml()),
            "alice" => Ok(Self::alice()),
            "planes" => Ok(Self::planes()),
            "all" => Ok(Self::default()),
            word => criteria.with(word),
        })
    }

    fn with(&self, assignment: &str) -> Result<Self> {
        let (key, text) = assignment.split_once('=').ok_or_else(|| {
            let presets = PRESETS.join(", ");
            Error::input(format!("`--criteria {assignment}`: expected key=value, or one of the presets {presets}"))
        })?;
        let mut values = Table::try_from(self).expect("settings are a TOML table");
        values.insert(key.trim().to_owned(), text.trim().parse().unwrap_or_else(|_| Value::from(text)));
        if key.trim() == "pdg" && text.trim().parse::<u32>().is_err() {
            return Err(Error::input(format!(
                "`--criteria {assignment}`: give one PDG code without a sign, such as 211 for pions"
            )));
        }
        let changed: Self = section(&Table::from_iter([("criteria".to_owned(), values.into())]))?;
        if changed.min_d0.zip(changed.max_d0).is_some_and(|(least, most)| least >= most) {
            return Err(Error::input("`--criteria`: `min_d0` is not below `max_d0`, so no particle would count"));
        }
        Ok(changed)
    }

    /// Returns the criteria for seeds, which select the same particles and demand that all hits come from one.
    #[must_use]
    pub fn for_seeds(&self) -> Self {
        Self { purity: 1.0, completeness: 0.0, strict: false, first_leg: false, ..self.clone() }
    }

    /// Drops the demand on a variable, so that a plot against it shows where tracking ends.
    #[must_use]
    pub fn against(&self, variable: Variable) -> Self {
        match variable {
            Variable::Pt | Variable::Momentum => Self { min_pt: 0.0, min_p: None, ..self.clone() },
            Variable::Eta | Variable::Slope => Self { max_eta: None, ..self.clone() },
            Variable::Radius | Variable::ImpactParameter => {
                Self { max_radius: None, min_d0: None, max_d0: None, prompt_only: false, ..self.clone() }
            }
            _ => self.clone(),
        }
    }

    /// Those of the `unknown` quantities that are needed to tell whether a particle is selected.
    pub fn needs_among(&self, unknown: &BTreeSet<Quantity>) -> Vec<Quantity> {
        let is_needed = |quantity: &Quantity| match quantity {
            // Only a charged particle leaves hits.
            Quantity::Charge => self.min_hits == 0 && self.min_layers == 0,
            Quantity::Pt => self.min_pt > 0.0 || self.min_p.is_some(),
            Quantity::Eta => self.max_eta.is_some() || self.min_p.is_some(),
            Quantity::ProductionXy => self.max_radius.is_some(),
            Quantity::Origin => self.prompt_only,
            Quantity::Layers => self.min_layers > 0,
            Quantity::Collision => self.collision.is_some(),
            Quantity::Phi | Quantity::ProductionZ => false,
        };
        unknown.iter().copied().filter(is_needed).collect()
    }

    /// Fails if the truth does not say enough of its particles to apply these criteria.
    pub fn check_truth(&self, unknown: &BTreeSet<Quantity>) -> Result<()> {
        let lacking = self.needs_among(unknown);
        if lacking.is_empty() {
            return Ok(());
        }
        Err(Error::input(format!(
            "selecting particles by these criteria needs {}, which the truth does not give; choose others, such as \
             `--criteria all,min_hits=4`",
            Quantity::list_columns(lacking)
        )))
    }

    /// Each demand in words, or `None` if it is not made.
    pub fn demands(&self) -> [Option<String>; 7] {
        let of_momentum = [
            (self.min_pt > 0.0).then(|| format!("pT ≥ {} GeV", self.min_pt)),
            self.min_p.map(|least| format!("p ≥ {least} GeV")),
        ];
        let of_kind = [
            self.pdg.map(|pdg| format!("PDG code ±{pdg}")),
            self.collision.map(|kind| if kind == CollisionKind::Signal { "signal" } else { "pile-up" }.to_owned()),
        ];
        let of_place = [
            self.max_radius.map(|most| format!("r < {most} mm")),
            self.min_d0.map(|least| format!("|d0| ≥ {least} mm")),
            self.max_d0.map(|most| format!("|d0| < {most} mm")),
        ];
        [
            joined(of_kind).or(Some(CHARGED.to_owned())),
            self.prompt_only.then(|| "prompt".to_owned()),
            joined(of_place),
            self.max_eta.map(|most| format!("|η| < {most}")),
            joined(of_momentum),
            (self.min_hits > 0).then(|| format!("≥ {} hits", self.min_hits)),
            (self.min_layers > 0).then(|| format!("≥ {} layers", self.min_layers)),
        ]
    }

    /// The selection and the matching, as two sentences.
    pub fn in_words(&self) -> String {
        format!(
            "The selected particles are: {}. A track matches a particle with {}.",
            self.selection(),
            self.matching()
        )
    }

    /// The demands on a particle, such as `|η| < 2.5, pT ≥ 0.9 GeV, ≥ 4 layers`.
    pub fn selection(&self) -> String {
        let demands: Vec<_> = self.demands().into_iter().flatten().filter(|demand| demand != CHARGED).collect();
        if demands.is_empty() { "all charged particles".to_owned() } else { demands.join(", ") }
    }

    /// The demands on a track, such as `purity ≥ 75 %`.
    pub fn matching(&self) -> String {
        let demand =
            |name, share: f64| format!("{name} {} {} %", if self.strict { '>' } else { '≥' }, (100.0 * share) as f32);
        let completeness = if self.first_leg { "first leg's completeness" } else { "completeness" };
        let second = (self.completeness > 0.0).then(|| format!(", {}", demand(completeness, self.completeness)));
        demand("purity", self.purity) + &second.unwrap_or_default()
    }
}
