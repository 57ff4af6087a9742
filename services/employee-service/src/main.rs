fn main() -> std::process::ExitCode {
    employee_service::service().run(std::env::args_os())
}
