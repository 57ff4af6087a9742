//! The real servers around a desk: nginx, and the identity provider Glewlwyd.

use std::{
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::OnceLock,
};

use reqwest::{Method, Url};
use serde_json::json;
use system_tests::{Api, Replica, System};
use test_support::{free_port, wait_until};
use uuid::Uuid;

use crate::support::{
    processes::{BackgroundProcess, python},
    system::REPOSITORY,
    tab::{Page, Tab},
};

const PASSWORD: &str = "a password";

/// Where `scripts/lib/test-tools.sh` has unpacked a package.
fn unpacked(package: &str) -> PathBuf {
    static IS_UNPACKED: OnceLock<bool> = OnceLock::new();
    let root = Path::new(REPOSITORY);
    let script = ". scripts/lib/test-tools.sh; need_glewlwyd; need_nginx";
    let unpack = || {
        Command::new("bash")
            .args(["-ec", script])
            .current_dir(root)
            .status()
            .unwrap()
            .success()
    };
    assert!(
        IS_UNPACKED.get_or_init(unpack),
        "cannot unpack nginx and Glewlwyd"
    );
    root.join(".dev").join(package)
}

/// A package's program, with the libraries that were unpacked beside it. An installed copy also
/// does.
fn program(package: &str) -> Command {
    let root = unpacked(package);
    let mut command = Command::new(package);
    let libraries = ["usr/lib", "lib"]
        .map(|folder| root.join(format!("{folder}/{}-linux-gnu", std::env::consts::ARCH)));
    let installed = std::env::var_os("PATH").unwrap();
    let programs = [root.join("usr/bin"), root.join("usr/sbin")]
        .into_iter()
        .chain(std::env::split_paths(&installed));
    command.env("PATH", std::env::join_paths(programs).unwrap());
    command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
    command
}

async fn wait_for_an_answer(name: &str, port: u16) {
    let server = Api::at(port);
    wait_until(
        name,
        async || Api::try_send(server.request(Method::GET, "/health/live")).await,
        Result::is_ok,
    )
    .await
    .unwrap();
}

/// Two desks that nginx takes in turn. It has its default limits and buffers.
pub struct Site {
    pub url: String,
    desks: [Replica; 2],
    _nginx: BackgroundProcess,
}

impl Site {
    pub async fn start(system: &System) -> Self {
        let port = free_port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = [("PUBLIC_URL", url.as_str())];
        let desks: [Replica; 2] =
            tokio::join!(system.desk(&settings), system.desk(&settings)).into();
        let [first, second] = desks
            .each_ref()
            .map(|desk| desk.url.trim_start_matches("http://"));
        let configuration = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off;
                client_body_temp_path body; proxy_temp_path proxy;
                fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
                upstream desks {{ server {first}; server {second}; }}
                server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass http://desks; }} }}
            }}"
        );
        std::fs::write(system.folder.path().join("nginx.conf"), configuration).unwrap();

        let nginx = BackgroundProcess::start(
            program("nginx")
                .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
                .arg(system.folder.path()),
        );
        wait_for_an_answer("nginx", port).await;
        Self {
            url,
            desks,
            _nginx: nginx,
        }
    }

    pub async fn restart_the_desks(&mut self) {
        for desk in &mut self.desks {
            desk.end("KILL").await;
            desk.respawn();
            desk.wait_for_health("ready", 200).await;
        }
    }

    pub fn log(&self) -> String {
        self.desks.iter().map(Replica::log).collect()
    }
}

/// A real identity provider. It has one user, Lin Wu, who is in 200 groups. It insists on PKCE, and
/// takes each refresh token once.
pub struct Glewlwyd {
    pub issuer: String,
    admin: Api,
    _server: BackgroundProcess,
}

impl Glewlwyd {
    pub async fn start(system: &System) -> Self {
        let root = unpacked("glewlwyd");
        let folder = system.folder.path();
        let port = free_port();
        let load = "import sqlite3, sys; \
                    sqlite3.connect('glewlwyd.db').executescript(open(sys.argv[1]).read())";
        let schema = root.join("usr/share/dbconfig-common/data/glewlwyd/install/sqlite3");
        assert!(
            python("python")
                .args(["-c", load])
                .arg(schema)
                .current_dir(folder)
                .status()
                .unwrap()
                .success()
        );

        let modules = root.join("usr/lib/glewlwyd").display().to_string();
        let configuration = format!(
            r#"port={port}
            bind_address="127.0.0.1"
            external_url="http://127.0.0.1:{port}"
            login_url="login.html"
            api_prefix="api"
            log_mode="console"
            log_level="ERROR"
            cookie_secure=0
            admin_scope="g_admin"
            profile_scope="g_profile"
            user_module_path="{modules}/user"
            user_middleware_module_path="{modules}"
            client_module_path="{modules}/client"
            user_auth_scheme_module_path="{modules}/scheme"
            plugin_module_path="{modules}/plugin"
            database={{ type="sqlite3"; path="glewlwyd.db"; }};
            "#
        );
        std::fs::write(folder.join("glewlwyd.conf"), configuration).unwrap();

        let server = BackgroundProcess::start(
            program("glewlwyd")
                .args(["-c", "glewlwyd.conf"])
                .current_dir(folder)
                .stdout(Stdio::null()),
        );
        wait_for_an_answer("Glewlwyd", port).await;

        // These are the credentials that the schema gives a new database.
        let answer = Api::at(port)
            .post(
                "/api/auth/",
                json!({"username": "admin", "password": "password"}),
            )
            .await;
        let cookie = answer.headers["set-cookie"]
            .to_str()
            .unwrap()
            .split(';')
            .next()
            .unwrap();
        let admin = Api::at(port).with("cookie", cookie);
        let provider = Self {
            issuer: format!("{}/api/oidc", admin.url),
            admin,
            _server: server,
        };
        provider.add_the_user().await;
        provider.turn_openid_connect_on(folder).await;
        provider
    }

    async fn add_the_user(&self) {
        let mut store = self.admin.get("/api/mod/user/database").await.ok();
        for property in ["groups", "roles"] {
            store["parameters"]["data-format"][property] =
                json!({"multiple": true, "read": true, "write": true});
        }

        self.admin.put("/api/mod/user/database", store).await.ok();
        Api::send(
            self.admin
                .request(Method::PUT, "/api/mod/user/database/reset"),
        )
        .await
        .ok();
        let groups: Vec<_> = (0..200_u8)
            .map(|number| Uuid::new_v5(&Uuid::NAMESPACE_OID, &[number]))
            .collect();
        let user = json!({
            "username": "lin",
            "name": "Lin Wu",
            "password": PASSWORD,
            "enabled": true,
            "scope": ["openid", "g_profile"],
            "groups": groups,
            "roles": ["hr"],
        });
        self.admin.post("/api/user/", user).await.ok();
    }

    async fn turn_openid_connect_on(&self, folder: &Path) {
        let openssl = |arguments: &str| {
            let output = Command::new("openssl")
                .args(arguments.split(' '))
                .current_dir(folder)
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
            String::from_utf8(output.stdout).unwrap()
        };
        openssl("genrsa -out signing.pem 2048");
        let parameters = json!({
            "iss": self.issuer,
            "jwt-type": "rsa",
            "jwt-key-size": "256",
            "key": openssl("rsa -in signing.pem"),
            "cert": openssl("rsa -in signing.pem -pubout"),
            "jwks-show": true,
            "access-token-duration": 3600,
            "refresh-token-duration": 3600,
            "refresh-token-one-use": "always",
            "code-duration": 600,
            "auth-type-code-enabled": true,
            "auth-type-refresh-enabled": true,
            "auth-type-token-enabled": false,
            "auth-type-id-token-enabled": false,
            "auth-type-none-enabled": false,
            "auth-type-password-enabled": false,
            "auth-type-client-enabled": false,
            "pkce-allowed": true,
            "pkce-required": true,
            "introspection-revocation-allowed": true,
            "introspection-revocation-allow-target-client": true,
            "session-management-allowed": true,
            "session-cookie-name": "glewlwyd_oidc",
            "session-cookie-expiration": 3600,
            "name-claim": "mandatory",
            "additional-parameters": [
                {"user-parameter": "groups", "token-parameter": "groups"},
                {"user-parameter": "roles", "token-parameter": "roles"},
            ],
            "claims": [
                {"name": "groups", "user-property": "groups", "type": "string", "mandatory": true},
            ],
        });
        let plugin = json!({
            "module": "oidc",
            "name": "oidc",
            "display_name": "OIDC",
            "parameters": parameters,
        });
        self.admin.post("/api/mod/plugin/", plugin).await.ok();
    }

    /// Adds the client `desk`, whose secret is `secret`.
    pub async fn register(&self, public_url: &str) {
        let client = json!({
            "client_id": "desk",
            "confidential": true,
            "password": "secret",
            "enabled": true,
            "scope": [],
            "redirect_uri": [format!("{public_url}/sign-in/callback")],
            "authorization_type": ["code", "refresh_token"],
            "token_endpoint_auth_method": ["client_secret_basic"],
        });
        self.admin.post("/api/client/", client).await.ok();
    }

    /// Opens a page of the desk, and makes the calls that the provider's login page makes for its
    /// user.
    pub async fn sign_in(&self, tab: &Tab, path: &str) -> Page {
        let login: Url = tab.get(path).await.url;
        assert_eq!(login.path(), "/login.html");
        for (method, call, body) in [
            (
                Method::POST,
                "/api/auth/",
                json!({"username": "lin", "password": PASSWORD}),
            ),
            (
                Method::PUT,
                "/api/auth/grant/desk",
                json!({"scope": "openid"}),
            ),
        ] {
            let request = tab
                .request(method, login.join(call).unwrap().as_str())
                .json(&body);
            assert_eq!(tab.exchange(request).await.status, 200, "{call}");
        }

        let (_, onward) = login
            .query_pairs()
            .find(|(name, _)| name == "callback_url")
            .unwrap();
        tab.get(&format!("{onward}&g_continue")).await
    }
}
