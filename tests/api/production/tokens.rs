use base64::prelude::{BASE64_STANDARD, Engine};
use nix::sys::signal::Signal;

use crate::server::{Server, eventually};

#[test]
fn every_route_but_the_probes_needs_a_token_with_its_scope() {
    let mut server = Server::start();
    let [predict, ingest, read, admin] =
        ["predict", "ingest", "read", "admin"].map(|scope| server.token(scope, scope));
    let spec = server.get("/openapi.json").expect(200);
    let mut routes = vec!["GET /".to_owned()];
    for (path, operations) in spec["paths"].as_object().unwrap() {
        routes.extend(
            operations.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())),
        );
    }
    routes.retain(|route| !route.contains("/health/"));
    let open_to = |token: &str, refusal| {
        let is_open = |route: &&String| {
            let (method, path) = route.split_once(' ').unwrap();
            server.with_token(token, method, &path.replace(['{', '}'], "")).status != refusal
        };
        let mut open: Vec<_> = routes.iter().filter(is_open).map(String::as_str).collect();
        open.sort_unstable();
        open.join(", ")
    };
    assert_eq!([open_to("", 401), open_to("wrong", 401)], ["", ""]);
    let asking = "POST /predict, POST /sla/predict";
    assert_eq!(
        open_to(&predict, 403),
        format!("GET /metrics, GET /predict, GET /scalers, GET /scalers/{{name}}, {asking}")
    );
    assert_eq!(open_to(&ingest, 403), "POST /traces, POST /traces/{name}/records, POST /traces/{name}/write");
    let everything = open_to(&admin, 403);
    let reading: Vec<_> = everything.split(", ").filter(|route| route.starts_with("GET")).collect();
    assert_eq!(everything.split(", ").count(), routes.len());
    assert_eq!(open_to(&read, 403), format!("{}, {asking}", reading.join(", ")));
    server.with_token(&predict, "POST", "/traces").refused(403, "forbidden", "--scope ingest");
    server.get("/health/ready").expect(200);

    // A browser sends the password whichever page asks.
    let password = format!("Basic {}", BASE64_STANDARD.encode(format!("anyone:{admin}")));
    let from = |site| {
        server.call("DELETE", "/traces/a", &[("authorization", &password), ("sec-fetch-site", site)], b"")
    };
    assert_eq!([from("same-origin").status, from("cross-site").status], [404, 403]);

    let backup = tempfile::NamedTempFile::new().unwrap();
    server.command(&["backup", backup.path().to_str().unwrap()]);
    let plain = std::process::Command::new("pg_restore").arg("--file=-").arg(backup.path()).output().unwrap();
    let stored = String::from_utf8(plain.stdout).unwrap() + &server.command(&["token", "list"]);
    assert!(stored.contains("{ingest}") && !stored.contains(&ingest["tracecast_".len()..]));

    for name in ["predict", "ingest", "read", "admin"] {
        server.command(&["token", "revoke", name]);
    }
    eventually("it is revoked", || (server.with_token(&admin, "GET", "/traces").status == 401).then_some(()));
    server.restart(Signal::SIGTERM);
    server.get("/traces").refused(401, "unauthorized", "revoked");
}
