use std::path::Path;

use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::server::{Server, tracecast};

fn restore(backup: &Path, folder: &Path) -> bool {
    tracecast()
        .arg("restore")
        .arg(backup)
        .arg("--data-dir")
        .arg(folder.join("data"))
        .output()
        .unwrap()
        .status
        .success()
}

/// Later releases may add fields, and another CPU rounds a network's sums differently.
#[track_caller]
fn assert_keeps(before: &Value, now: &Value, place: &str) {
    match (before, now) {
        (Value::Object(before), _) => {
            before.iter().for_each(|(key, value)| assert_keeps(value, &now[key], &format!("{place}.{key}")));
        }
        (Value::Array(before), Value::Array(now)) if before.len() == now.len() => {
            before.iter().zip(now).for_each(|(before, now)| assert_keeps(before, now, place));
        }
        _ => match before.as_f64().zip(now.as_f64()) {
            Some((a, b)) => assert!((a - b).abs() <= 1e-3 * a.abs().max(1.0), "{place}: {a} became {b}"),
            None => assert_eq!(before, now, "{place}"),
        },
    }
}

/// The fixture is a database that 0.1.0 wrote from generated traces, and the replies that it gave.
#[test]
fn first_release_s_data_opens_whole_and_survives_a_backup() {
    let replies: Map<_, _> = serde_json::from_str(include_str!("../../fixtures/0.1.0.json")).unwrap();
    let open = |backup: &Path| {
        let folder = TempDir::new().unwrap();
        assert!(restore(backup, folder.path()));
        assert!(!restore(backup, folder.path()), "a folder with data in it must be left alone");
        let server = Server::inside(folder, &[]);
        replies.iter().for_each(|(path, reply)| assert_keeps(reply, &server.get(path).expect(200), path));
        server
    };
    let (first, backup) =
        (open(Path::new("tests/fixtures/0.1.0.dump")), tempfile::NamedTempFile::new().unwrap());
    first.command(&["backup", backup.path().to_str().unwrap()]);
    let again = json!({"name": "web", "trace": "web", "target": "cpu", "method": "naive"});
    assert_eq!(open(backup.path()).work("/models", again)["version"], 3);
}
