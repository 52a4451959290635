//! A weighted sum of states, for the Gaussian-sum filter of Frühwirth, Comput. Phys. Commun. 100 (1997) 1.
//!
//! In material, each component of an electron's state splits into one for each class of radiated energy. These
//! branches are then gathered into a fixed number of components again. The heaviest branch is the first centre, and
//! each further centre is the branch that the centres so far stand for worst. Every branch merges into its nearest
//! centre. Unlike the usual merging of the closest pair, that takes time in proportion to the number of branches.
//!
//! The mixture moves inwards only, and all its components are at the same place along the track.

use glam::{Mat3A, Vec2, Vec3A, Vec3Swizzles};

use super::radiation::{LOSS_CLASSES, Radiated, radiated};
use super::state::{State, outer_product};

/// The most components that are kept.
pub const COMPONENTS: usize = 12;
const BRANCHES: usize = COMPONENTS * LOSS_CLASSES;
/// A component with less than this share of the heaviest one's weight is dropped.
const LEAST_WEIGHT: f32 = 1e-7;
/// The logarithm of the weight of a component that has failed.
const FAILED_LOG_WEIGHT: f32 = -1e30;
/// Rounding may leave nothing of a determinant, so it is kept above this share of the product of the variances.
const LEAST_DETERMINANT: f32 = 1e-6;
/// Branches that are closer than this, in units of twice the Kullback-Leibler divergence, need no centres of their own.
const LEAST_DISTANCE: f32 = 1e-3;
/// The probability within one standard deviation of a Gaussian's mean.
const ONE_SIGMA: f32 = 0.6827;
/// A quantile is sought by this number of bisections, within this number of standard deviations of any component.
const BISECTIONS: u32 = 22;
const QUANTILE_REACH: f32 = 3.0;

/// What tells one branch from another: its azimuth, measured from that of the first component, and its q/pT.
#[derive(Clone, Copy, Debug, Default)]
pub struct Branch {
    weight: f32,
    mean: Vec2,
    /// The variance of the azimuth, its covariance with q/pT, and the variance of that.
    covariance: Vec3A,
    /// The nearest centre so far, and the distance from it.
    centre: usize,
    gap: f32,
}

#[derive(Clone, Debug)]
pub struct Mixture {
    pub count: usize,
    /// After [`radiate`](Self::radiate), the first holds the heaviest branch.
    pub components: [State; COMPONENTS],
    weights: [f32; COMPONENTS],
    /// The chi2 of each component at the latest hit, and the logarithm of its weight after it.
    chi2s: [f32; COMPONENTS],
    log_weights: [f32; COMPONENTS],
    classes: [Radiated; LOSS_CLASSES],
    branches: [Branch; BRANCHES],
    /// The components before they split.
    parents: [State; COMPONENTS],
}

impl Default for Mixture {
    fn default() -> Self {
        Self {
            count: 0,
            components: Default::default(),
            weights: Default::default(),
            chi2s: Default::default(),
            log_weights: Default::default(),
            classes: Default::default(),
            branches: [Branch::default(); BRANCHES],
            parents: Default::default(),
        }
    }
}

/// A state whose q/pT is multiplied by `factor`, with its errors, and then gets the variance `noise` on top.
fn with_scaled_qopt(track: &State, factor: f32, noise: f32) -> State {
    let factors = Vec3A::new(1.0, 1.0, factor);
    let with_qopt = track.transverse.z_axis * factors * factor + Vec3A::new(0.0, 0.0, noise);
    State {
        qopt: track.qopt * factor,
        transverse: Mat3A::from_cols(track.transverse.x_axis * factors, track.transverse.y_axis * factors, with_qopt),
        with_z: track.with_z * factors,
        with_cot: track.with_cot * factors,
        ..*track
    }
}

/// The state before the electron radiated. Its q/pT was smaller by the share that it kept.
fn before_radiating(track: &State, loss: Radiated) -> State {
    with_scaled_qopt(track, loss.kept, loss.variance * track.qopt * track.qopt)
}

/// A state whose transverse parameters have changed by `shift`, and whose z and cot(theta) by `shift_z`.
fn with_shift(track: &State, shift: Vec3A, shift_z: Vec2) -> State {
    let turned = track.tangent + track.tangent.perp() * shift.y;
    State {
        position: track.position + Vec3A::from((track.tangent.perp() * shift.x, shift_z.x)),
        tangent: turned / turned.length(),
        qopt: track.qopt + shift.z,
        cot: track.cot + shift_z.y,
        ..*track
    }
}

/// Adds to a state's covariance `factor` times the outer product of a change in its parameters.
fn with_spread(track: &State, shift: Vec3A, shift_z: Vec2, factor: f32) -> State {
    State {
        transverse: track.transverse + outer_product(shift * factor, shift),
        with_z: track.with_z + shift * (factor * shift_z.x),
        with_cot: track.with_cot + shift * (factor * shift_z.y),
        var_z: track.var_z + factor * shift_z.x * shift_z.x,
        cov_z_cot: track.cov_z_cot + factor * shift_z.x * shift_z.y,
        var_cot: track.var_cot + factor * shift_z.y * shift_z.y,
        ..*track
    }
}

/// The Gaussian with the mean and the covariance of two, of which the second has this `share` of the weight.
fn merged_states(first: &State, second: &State, share: f32) -> State {
    let gap = second.position - first.position;
    let turn = first.tangent.perp_dot(second.tangent);
    let shift = Vec3A::new(first.tangent.perp_dot(gap.xy()), turn, second.qopt - first.qopt);
    let shift_z = Vec2::new(gap.z - first.cot * first.tangent.dot(gap.xy()), second.cot - first.cot);
    let rest = 1.0 - share;
    let averaged = State {
        transverse: first.transverse * rest + second.transverse * share,
        with_z: first.with_z * rest + second.with_z * share,
        with_cot: first.with_cot * rest + second.with_cot * share,
        var_z: first.var_z * rest + second.var_z * share,
        cov_z_cot: first.cov_z_cot * rest + second.cov_z_cot * share,
        var_cot: first.var_cot * rest + second.var_cot * share,
        ..*first
    };
    with_shift(&with_spread(&averaged, shift, shift_z, share * rest), shift * share, shift_z * share)
}

/// tr(B^-1 (A + d d^T)), for the covariances A of `branch` and B of `under`, and the difference d of their means.
fn excess_spread(branch: &Branch, under: &Branch) -> f32 {
    let gap = branch.mean - under.mean;
    let moments = branch.covariance + Vec3A::new(gap.x * gap.x, gap.x * gap.y, gap.y * gap.y);
    let product = under.covariance.x * under.covariance.z;
    let determinant = (product - under.covariance.y * under.covariance.y).max(LEAST_DETERMINANT * product);
    moments.dot(Vec3A::new(under.covariance.z, -2.0 * under.covariance.y, under.covariance.x)) / determinant
}

/// Twice the sum of the Kullback-Leibler divergences of each branch from the other.
fn branch_distance(first: &Branch, second: &Branch) -> f32 {
    (excess_spread(first, second) + excess_spread(second, first) - 4.0).max(0.0)
}

/// The Gaussian's cumulative distribution within 0.0002, by Page's logistic form (Appl. Statist. 26 (1977) 75).
fn gaussian_below(sigmas: f32) -> f32 {
    let bounded = sigmas.clamp(-6.0, 6.0);
    1.0 / (1.0 + (-bounded * (1.5976 + 0.070_566 * bounded * bounded)).exp())
}

impl Mixture {
    /// Starts again with a single component.
    pub fn begin(&mut self, track: &State) {
        self.count = 1;
        self.components[0] = *track;
        self.weights[0] = 1.0;
    }

    /// Notes how likely a hit was for a component. `variances` are those of the two parts of its residual.
    pub fn note_hit(&mut self, index: usize, chi2: f32, variances: Vec2) {
        let determinant = variances.x * variances.y;
        self.chi2s[index] = chi2;
        self.log_weights[index] = FAILED_LOG_WEIGHT;
        if (chi2 + determinant).is_finite() && variances.x > 0.0 && variances.y > 0.0 {
            self.log_weights[index] = self.weights[index].ln() - 0.5 * (chi2 + determinant.ln());
        }
    }

    /// Weighs the components by the hit that each has noted, and drops the negligible ones. Returns their mean chi2.
    pub fn reweigh(&mut self) -> f32 {
        let mut best = FAILED_LOG_WEIGHT;
        for index in 0..self.count {
            best = best.max(self.log_weights[index]);
        }
        let mut kept = 0usize;
        let mut total = 0.0;
        let mut chi2 = 0.0;
        for index in 0..self.count {
            let log_weight = self.log_weights[index] - best;
            if log_weight > LEAST_WEIGHT.ln() {
                self.components[kept] = self.components[index];
                self.weights[kept] = log_weight.exp();
                total += self.weights[kept];
                chi2 += self.weights[kept] * self.chi2s[index];
                kept += 1;
            }
        }
        self.count = kept;
        for index in 0..kept {
            self.weights[index] /= total;
        }
        chi2 / total
    }

    /// Allows for what the electron may have radiated in `material` radiation lengths.
    pub fn radiate(&mut self, material: f32) {
        if material > 0.0 {
            let branches = self.count * LOSS_CLASSES;
            let heaviest = self.split(material);
            self.choose_centres(branches, heaviest);
            self.gather(branches);
        }
    }

    /// Lists the branches, and returns the heaviest.
    fn split(&mut self, material: f32) -> usize {
        for index in 0..LOSS_CLASSES {
            self.classes[index] = radiated(material, index);
        }
        for index in 0..self.count {
            self.parents[index] = self.components[index];
        }
        let mut heaviest = 0usize;
        for index in 0..self.count * LOSS_CLASSES {
            let track = self.state_of_branch(index);
            self.branches[index] = Branch {
                weight: self.weights[index / LOSS_CLASSES] * self.classes[index % LOSS_CLASSES].chance,
                mean: Vec2::new(self.parents[0].tangent.perp_dot(track.tangent), track.qopt),
                covariance: Vec3A::new(track.transverse.y_axis.y, track.transverse.y_axis.z, track.transverse.z_axis.z),
                ..Branch::default()
            };
            if self.branches[index].weight > self.branches[heaviest].weight {
                heaviest = index;
            }
        }
        heaviest
    }

    #[inline(always)]
    fn state_of_branch(&self, index: usize) -> State {
        before_radiating(&self.parents[index / LOSS_CLASSES], self.classes[index % LOSS_CLASSES])
    }

    /// Gives each branch its centre, and sets `count` to the number of centres.
    fn choose_centres(&mut self, branches: usize, heaviest: usize) {
        let mut next = heaviest;
        let mut worst = 1.0;
        self.count = 0;
        while self.count < COMPONENTS && worst > 0.0 {
            let chosen = next;
            let centre = self.branches[chosen];
            worst = 0.0;
            for index in 0..branches {
                let gap = if index == chosen { 0.0 } else { branch_distance(&self.branches[index], &centre) };
                if self.count == 0 || gap < self.branches[index].gap {
                    self.branches[index].gap = gap;
                    self.branches[index].centre = self.count;
                }
                // The root keeps far branches of little weight from taking all centres.
                let cost = self.branches[index].weight * self.branches[index].gap.sqrt();
                if self.branches[index].gap > LEAST_DISTANCE && cost > worst {
                    worst = cost;
                    next = index;
                }
            }
            self.count += 1;
        }
    }

    /// Merges the branches of each centre into a component.
    fn gather(&mut self, branches: usize) {
        for index in 0..self.count {
            self.weights[index] = 0.0;
        }
        for index in 0..branches {
            self.merge_into(self.branches[index].centre, &self.state_of_branch(index), self.branches[index].weight);
        }
    }

    #[inline(always)]
    fn merge_into(&mut self, index: usize, track: &State, weight: f32) {
        if self.weights[index] > 0.0 {
            self.components[index] =
                merged_states(&self.components[index], track, weight / (self.weights[index] + weight));
        } else {
            self.components[index] = *track;
        }
        self.weights[index] += weight;
    }

    /// The probability that q/pT is below a value.
    fn chance_of_less(&self, qopt: f32) -> f32 {
        let mut chance = 0.0;
        for index in 0..self.count {
            let sigma = self.components[index].transverse.z_axis.z.sqrt();
            chance += self.weights[index] * gaussian_below((qopt - self.components[index].qopt) / sigma);
        }
        chance
    }

    /// The lowest and the highest q/pT that any component allows.
    fn qopt_range(&self) -> Vec2 {
        let mut range = Vec2::splat(self.components[0].qopt);
        for index in 0..self.count {
            let reach = QUANTILE_REACH * self.components[index].transverse.z_axis.z.sqrt();
            range.x = range.x.min(self.components[index].qopt - reach);
            range.y = range.y.max(self.components[index].qopt + reach);
        }
        range
    }

    fn qopt_median(&self) -> f32 {
        let mut range = self.qopt_range();
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (range.x + range.y);
            range =
                if self.chance_of_less(middle) < 0.5 { Vec2::new(middle, range.y) } else { Vec2::new(range.x, middle) };
        }
        0.5 * (range.x + range.y)
    }

    /// The distance from `centre` within which q/pT lies as often as a Gaussian within one standard deviation.
    fn qopt_error(&self, centre: f32) -> f32 {
        let whole = self.qopt_range();
        let mut range = Vec2::new(0.0, whole.y - whole.x);
        for _ in 0..BISECTIONS {
            let middle = 0.5 * (range.x + range.y);
            let within = self.chance_of_less(centre + middle) - self.chance_of_less(centre - middle);
            range = if within < ONE_SIGMA { Vec2::new(middle, range.y) } else { Vec2::new(range.x, middle) };
        }
        0.5 * (range.x + range.y)
    }

    /// One state that stands for the mixture, which is used up.
    ///
    /// The mean would raise every electron's pT by what a few have radiated unseen, before their first hits. So q/pT is
    /// the median, and its error is the distance from that which holds 68.27 %. The other parameters come from the
    /// components near that q/pT, and follow it by their correlation with it.
    pub fn summary(&mut self) -> State {
        let median = self.qopt_median();
        let sigma = self.qopt_error(median);
        for index in 0..self.count {
            let track = self.components[index];
            let variance = track.transverse.z_axis.z + sigma * sigma;
            let gap = track.qopt - median;
            let weight = self.weights[index] * (-0.5 * gap * gap / variance).exp() / variance.sqrt();
            self.weights[index] = 0.0;
            self.merge_into(0, &track, weight);
        }
        let near = self.components[0];
        let near_variance = near.transverse.z_axis.z;
        let slope = near.transverse.z_axis / near_variance;
        let slope_z = Vec2::new(near.with_z.z, near.with_cot.z) / near_variance;
        let widened = with_spread(&near, slope, slope_z, sigma * sigma - near_variance);
        with_shift(&widened, slope * (median - near.qopt), slope_z * (median - near.qopt))
    }
}
