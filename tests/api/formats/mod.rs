//! What uploads and series offer besides the formats themselves.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::server::{Server, T0};

#[test]
fn dry_run_stores_nothing_pseudonyms_outlive_a_restart_and_series_come_as_csv() {
    let mut server = Server::start();
    let export =
        |id| format!("JobID|User|JobName|Submit|Start|End|NCPUS\n{id}|ann|x|{T0}|{T0}|{}|4\n", T0 + 1800);
    let path = format!("/traces?name=log&pseudonymise=true&as_of={}", T0 + 3600);
    let rehearsed = server.send(&format!("{path}&dry_run=true"), export(1)).expect(200);
    assert_eq!(server.send("/traces?dry_run=true", export(1)).expect(200)["format"], "sacct");
    assert_eq!(server.get("/traces").expect(200), json!({"traces": []}));
    assert_eq!(server.send(&path, export(1)).expect(201), rehearsed);
    assert_eq!(
        (&rehearsed["roles"]["JobName"], &rehearsed["time_unit"]),
        (&json!("left out"), &json!("seconds"))
    );

    server.restart(Signal::SIGTERM);
    let appended = server.send("/traces/log/records?dry_run=true", export(2)).expect(200);
    assert_eq!((&appended["total_records"], &appended["pseudonymised"]), (&json!(2), &json!(true)));
    assert_eq!(
        server.get("/traces/log/series?format=csv").expect(200),
        "timestamp,demand\n2024-01-01T00:00:00Z,2\n"
    );

    let file =
        format!("timestamp,series,@a\n{T0},\"=cmd(\"\"x\"\")\",-1.5\n{},\"=cmd(\"\"x\"\")\",\n", T0 + 60);
    assert_eq!(server.send("/traces?name=web", file).expect(201)["series_names"], json!(["=cmd(\"x\")"]));
    let reply = server.call("GET", "/traces/web/series", &[("accept", "text/csv")], b"");
    assert_eq!(reply.headers["content-type"], "text/csv; charset=utf-8");
    let name = "\"'=cmd(\"\"x\"\")\"";
    assert_eq!(
        reply.expect(200),
        format!("timestamp,series,'@a\n2024-01-01T00:00:00Z,{name},-1.5\n2024-01-01T00:01:00Z,{name},\n")
    );
}
