// selection/cpu.rs explains these.
const DROPPED: u32 = 0u;
const UNDECIDED: u32 = 1u;
const ACCEPTED: u32 = 2u;
const MAX_HOLES: u32 = 2u;
const MAX_CROWDING: f32 = 30.0;
const SUPPORT_SIGMAS: f32 = 2.0;
const MAX_SUPPORT_BINS: f32 = 32.0;
const MAX_SUPPORT: u32 = 8u;
const MAX_SUPPORT_EVIDENCE: f32 = 2.0;
