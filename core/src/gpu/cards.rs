//! Which adapters are the same card, and which cards `CUDA_VISIBLE_DEVICES` names.

const NVIDIA: u32 = 0x10de;

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum CardKind {
    Discrete,
    Integrated,
    Other,
    Software,
}

/// What one driver says of a card.
#[derive(Clone)]
pub(super) struct Card {
    pub kind: CardKind,
    pub vendor: u32,
    pub model: u32,
    pub is_through_vulkan: bool,
    /// It is empty if the driver does not tell.
    pub pci_address: String,
    pub uuid: Option<String>,
}

impl Card {
    /// The parts of a card that MIG has split share its address, so only their UUIDs tell them apart.
    fn repeats(&self, other: &Self) -> bool {
        let is_same_model = (self.vendor, self.model) == (other.vendor, other.model);
        let is_same_uuid = self.uuid.is_some() && self.uuid == other.uuid;
        is_same_model && (is_same_uuid || self.is_through_vulkan != other.is_through_vulkan)
    }
}

/// Returns the place of one entry for each card, best first. Vulkan is preferred, as it is tested best.
pub(super) fn distinct(cards: &[Card]) -> Vec<usize> {
    let mut ranked = Vec::from_iter(0..cards.len());
    ranked.sort_by_key(|&place| (cards[place].kind, !cards[place].is_through_vulkan));
    let mut kept: Vec<usize> = Vec::new();
    for place in ranked {
        if !kept.iter().any(|&earlier| cards[place].repeats(&cards[earlier])) {
            kept.push(place);
        }
    }
    kept
}

/// Returns the places of the hardware that `visible` names, in its order, or of all hardware without it.
///
/// As in CUDA, an entry is an index or the start of a UUID, and the list ends before the first entry that names no card.
pub(super) fn allotted(cards: &[Card], visible: Option<&str>) -> Vec<usize> {
    let mut hardware = Vec::from_iter((0..cards.len()).filter(|&place| cards[place].kind != CardKind::Software));
    let Some(visible) = visible else { return hardware };
    // AMD's runtime reads the variable too, so it counts all cards where there is none of NVIDIA's.
    if hardware.iter().any(|&place| cards[place].vendor == NVIDIA) {
        hardware.retain(|&place| cards[place].vendor == NVIDIA);
    }
    hardware.sort_by_key(|&place| (cards[place].kind, &cards[place].pci_address));
    let named = |entry: &str| {
        let Some(start) = entry.strip_prefix("GPU-").or(entry.strip_prefix("MIG-")) else {
            return hardware.get(entry.parse::<usize>().ok()?).copied();
        };
        let digits = start.replace('-', "").to_lowercase();
        let has_it = |place: &&usize| cards[**place].uuid.as_ref().is_some_and(|uuid| uuid.starts_with(&digits));
        let mut matching = hardware.iter().filter(has_it);
        matching.next().copied().filter(|_| matching.next().is_none())
    };
    visible.split(',').map(str::trim).map_while(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(kind: CardKind, vendor: u32, bus: &str, uuid: &str) -> Card {
        let (pci_address, uuid) = (format!("0000:{bus}:00.0"), Some(format!("{uuid:0<32}")));
        Card { kind, vendor, model: 1, is_through_vulkan: true, pci_address, uuid }
    }

    /// Vulkan lists these in another order than that of their bus.
    fn server() -> Vec<Card> {
        vec![
            card(CardKind::Discrete, NVIDIA, "b1", "c62b119c4a"),
            card(CardKind::Discrete, NVIDIA, "17", "c6ff"),
            card(CardKind::Discrete, NVIDIA, "65", "09"),
            card(CardKind::Integrated, 0x8086, "00", "11"),
            card(CardKind::Software, 0x10005, "", "22"),
        ]
    }

    #[test]
    fn every_form_of_the_variable_names_its_cards() {
        assert_eq!(allotted(&server(), None), [0, 1, 2, 3]);
        let cases: [(&str, &[usize]); 14] = [
            ("0", &[1]),
            ("2, 1", &[0, 2]),
            ("0,-1,2", &[1]),
            ("GPU-c62b119c-4a00-0000-0000-000000000000", &[0]),
            ("GPU-C62B119C,GPU-09", &[0, 2]),
            ("MIG-c6ff0000-0000", &[1]),
            ("1,GPU-c62b", &[2, 0]),
            ("GPU-c6", &[]),
            ("GPU-abc", &[]),
            // This names a part of a card, which must not be taken whole.
            ("MIG-GPU-c62b119c-4a00-0000-0000-000000000000/1/0", &[]),
            ("", &[]),
            ("-1", &[]),
            ("3", &[]),
            ("NoDevFiles", &[]),
        ];
        for (visible, expected) in cases {
            assert_eq!(allotted(&server(), Some(visible)), expected, "{visible}");
        }
        assert_eq!(allotted(&server()[3..], Some("0")), [0]);
    }

    #[test]
    fn each_card_is_listed_once() {
        let [first, second, _, integrated, software] = server().try_into().ok().unwrap();
        let through_directx = |card: &Card| Card { is_through_vulkan: false, uuid: None, ..card.clone() };
        let [a, b, c] = [&first, &second, &integrated].map(through_directx);
        assert_eq!(distinct(&[software, a.clone(), c, first.clone(), b.clone(), second, first]), [3, 5, 2, 0]);
        assert_eq!(distinct(&[a, b]), [0, 1]);
    }
}
