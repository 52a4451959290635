fn main() -> std::process::ExitCode {
    helixa::main()
}
