fn main() -> std::process::ExitCode {
    integration_service::service().run_with::<integration_service::Settings>(std::env::args_os())
}
