fn main() -> std::process::ExitCode {
    desk::run(std::env::args_os())
}
