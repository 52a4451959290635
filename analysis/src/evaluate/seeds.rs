//! Seeds by the rules that ACTS's users quote.

use helixa_shaders::evaluate::rules::{failed_demands, is_hard};

use super::criteria::Criteria;
use super::leading::{Claims, Labels};
use super::rules::ParticleColumns;
use super::tally::{Share, Tally};
use super::verdicts::TruthView;

pub(super) fn evaluate(known: &TruthView, labels: &mut Labels, seeds: &[[u32; 3]], tally: &mut Tally) {
    let findable = Criteria::acts_with_soft().for_seeds().cuts();
    let mut claims = Claims::new(findable, known.particle_ids().len());
    let [mut fakes, mut duplicates] = [Share::default(); 2];
    for hits in seeds {
        let standing = claims.judge(&labels.leading(hits));
        fakes.judge(!standing.is_match);
        duplicates.judge(standing.is_duplicate);
    }

    let findable_and_hard = Criteria::acts().cuts();
    let [mut hard, mut soft, mut on_3_layers] = [Share::default(); 3];
    let columns = ParticleColumns::of(known);
    for (index, is_found) in claims.is_found.into_iter().enumerate() {
        let particle = columns.particle(index);
        if failed_demands(&findable_and_hard, &particle) == 0 {
            hard.judge(is_found);
        } else if failed_demands(&findable, &particle) == 0 {
            soft.judge(is_found);
        }
        if is_hard(&particle) && particle.n_layers >= 3 {
            on_3_layers.judge(is_found);
        }
    }

    tally.add("seeds", seeds.len());
    tally.add_share("seed_fake", fakes);
    tally.add_share("seed_duplicate", duplicates);
    tally.add_share("seed_efficiency", hard);
    tally.add_share("seed_efficiency_soft", soft);
    tally.add_share("seed_efficiency_3_layers", on_3_layers);
}
