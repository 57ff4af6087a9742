fn main() -> std::process::ExitCode {
    integration_service::service().run(std::env::args_os())
}
