fn main() -> std::process::ExitCode {
    recruitment_service::service().run(std::env::args_os())
}
