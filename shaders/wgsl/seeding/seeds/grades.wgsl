// How a triplet fares in confirmation. Without confirmation, every triplet is well supported.

const UNCONFIRMED: u32 = 0u;
// It has exactly as many top hits as it needs.
const BARELY_SUPPORTED: u32 = 1u;
const WELL_SUPPORTED: u32 = 2u;
