// The twin of `lanes::atan`, for t >= 0. The built-in function may be thousands of ULP off. This is Euler's series
// after two halvings of the angle, which is good to single precision.
fn lanes_atan(t: f32) -> f32 {
    let once = t / (1.0 + sqrt(1.0 + t * t));
    let twice = once / (1.0 + sqrt(1.0 + once * once));
    let x = twice * twice / (1.0 + twice * twice);
    var series = 1.0 + x * 12.0 / 13.0 * (1.0 + x * 14.0 / 15.0 * (1.0 + x));
    series = 1.0 + x * 6.0 / 7.0 * (1.0 + x * 8.0 / 9.0 * (1.0 + x * 10.0 / 11.0 * series));
    series = 1.0 + x * 2.0 / 3.0 * (1.0 + x * 4.0 / 5.0 * series);
    return 4.0 * twice / (1.0 + twice * twice) * series;
}
