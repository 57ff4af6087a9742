fn main() -> std::process::ExitCode {
    asset_service::service().run(std::env::args_os())
}
