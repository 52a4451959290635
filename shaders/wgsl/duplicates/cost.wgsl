fn cost_of(candidate: u32) -> f32 {
    return grades_cost(candidate);
}
