mod keda;
mod live;
mod prometheus;
mod remote_write;
mod scalers;
mod weeks;

use tracecast::trace::time::Time;

/// A metrics file with a sample a minute up to the present one. `value` is given how many minutes ago it is.
fn minutes(series: &[&str], count: i64, value: impl Fn(i64) -> f64) -> String {
    let (now, mut file) = (Time::now().0 / 60 * 60, String::from("timestamp,series,value\n"));
    for name in series {
        file.extend(
            (0..count)
                .rev()
                .map(|ago| format!("{},\"{}\",{}\n", now - 60 * ago, name.replace('"', "\"\""), value(ago))),
        );
    }
    file
}
