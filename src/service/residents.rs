//! Which models are in memory. Past a limit, those asked for least lately make way, and come back on request.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::RwLock;

use super::catalog::Served;

#[derive(Default)]
pub struct Residents {
    /// Every trained model, whether in memory or not.
    entries: RwLock<HashMap<String, Entry>>,
    /// Counts uses, to order them.
    uses: AtomicU64,
}

struct Entry {
    served: Option<Arc<Served>>,
    used: AtomicU64,
}

impl Residents {
    fn now(&self) -> u64 {
        self.uses.fetch_add(1, Relaxed)
    }

    /// Counts as a use, so a model that is not in memory is chosen at the next `choose`.
    pub fn get(&self, name: &str) -> Option<Arc<Served>> {
        let entries = self.entries.read();
        let entry = entries.get(name)?;
        entry.used.store(self.now(), Relaxed);
        entry.served.clone()
    }

    pub fn peek(&self, name: &str) -> Option<Arc<Served>> {
        self.entries.read().get(name)?.served.clone()
    }

    pub fn knows(&self, name: &str) -> bool {
        self.entries.read().contains_key(name)
    }

    pub fn all(&self) -> Vec<Arc<Served>> {
        self.entries.read().values().filter_map(|entry| entry.served.clone()).collect()
    }

    pub fn put(&self, name: &str, served: Arc<Served>) {
        self.entries.write().get_mut(name).into_iter().for_each(|entry| entry.served = Some(served.clone()));
    }

    /// Given every model's name, oldest first, with whether it must stay, drops all but those and the `most`
    /// latest used of the rest. Returns the names that belong in memory.
    pub fn choose(&self, models: &[(&str, bool)], most: usize) -> HashSet<String> {
        let mut entries = self.entries.write();
        let mut before = std::mem::take(&mut *entries);
        for &(name, _) in models {
            let entry =
                before.remove(name).unwrap_or_else(|| Entry { served: None, used: self.now().into() });
            entries.insert(name.into(), entry);
        }
        let (busy, mut idle): (Vec<_>, Vec<_>) = models.iter().partition(|(_, must_stay)| *must_stay);
        idle.sort_by_key(|(name, _): &&(&str, bool)| std::cmp::Reverse(entries[*name].used.load(Relaxed)));
        let chosen: HashSet<_> =
            busy.into_iter().chain(idle.into_iter().take(most)).map(|(name, _)| name.to_string()).collect();
        entries
            .iter_mut()
            .filter(|(name, _)| !chosen.contains(*name))
            .for_each(|(_, entry)| entry.served = None);
        chosen
    }
}
