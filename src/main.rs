fn main() -> std::process::ExitCode {
    // Without a desktop, Mesa's device-selection layer prints a line that looks like our error.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    helixa::main()
}
