fn main() -> std::process::ExitCode {
    staffctl::run(std::env::args_os())
}
