// How a probe gets the numbers of one test case and returns its own. systems/src/physics/probe.rs launches it.

var<private> next_input: u32;
var<private> next_output: u32;

// Of the invocations for a case's rows, only the first works.
fn begin_case(row: u32) -> bool {
    next_input = row;
    next_output = row;
    return row % ROWS_PER_CASE == 0u;
}

fn draw() -> f32 {
    next_input++;
    return probe_inputs_value(next_input - 1u);
}

fn draw2() -> vec2<f32> {
    return vec2(draw(), draw());
}

fn draw3() -> vec3<f32> {
    return vec3(draw(), draw(), draw());
}

fn put(value: f32) {
    set_probe_outputs_value(next_output, value);
    next_output++;
}

fn put2(value: vec2<f32>) {
    put(value.x);
    put(value.y);
}

fn put3(value: vec3<f32>) {
    put2(value.xy);
    put(value.z);
}
