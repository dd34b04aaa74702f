//! SLA models and their predictions.

use super::Routes;

pub fn routes() -> Routes {
    Routes::new()
}
