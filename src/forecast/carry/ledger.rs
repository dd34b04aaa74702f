//! Replays a job log, to say which jobs were queued or running at each origin and what was known of them.

use std::collections::HashMap;

use crate::trace::records::Life;

/// A user's finished jobs are forgotten after this long.
pub const MEMORY: i64 = 7 * crate::trace::time::DAY;
/// How many of a user's last jobs are remembered.
const REMEMBERED: usize = 6;

#[derive(Clone, Copy)]
pub struct Entry {
    pub life: Life,
    pub amount: f64,
    pub limit: Option<f64>,
    pub segment: usize,
    user: usize,
}

/// Takes records in order of submit, and holds only those that the next origin needs.
#[derive(Default)]
pub struct Ledger<'a> {
    /// In ascending order.
    origins: &'a [i64],
    /// The most cohorts in a segment.
    most: usize,
    /// One for each origin that has passed.
    moments: Vec<Moment>,
    alive: Vec<Entry>,
    /// Each user's last jobs.
    finished: Vec<Vec<Finished>>,
    users: HashMap<&'a str, usize>,
    last_user: Option<(&'a str, usize)>,
}

/// A job that finished before the origin.
#[derive(Clone, Copy)]
pub struct Finished {
    pub end: i64,
    pub wait: f64,
    pub run: f64,
    pub limit: Option<f64>,
}

/// Jobs so alike that one stands for all.
pub struct Cohort {
    /// The first of them. Its times from the origin on are the answer, so only training may read them.
    pub entry: Entry,
    pub jobs: f64,
    pub amount: f64,
    /// The amount queued before them.
    pub ahead: f64,
    /// Their user's last jobs, oldest first, and the amounts that the user has queued and running.
    pub finished: Vec<Finished>,
    pub user_amounts: [f64; 2],
}

pub struct Moment {
    pub origin: i64,
    pub cohorts: Vec<Cohort>,
    /// The amounts queued and running.
    pub amounts: [f64; 2],
}

impl Entry {
    pub fn started_before(&self, origin: i64) -> Option<i64> {
        self.life.start.filter(|&start| start < origin)
    }
}

impl<'a> Ledger<'a> {
    pub fn new(origins: &'a [i64], most: usize) -> Self {
        Self { origins, most, ..Self::default() }
    }

    pub fn push(&mut self, life: Life, amount: f64, limit: Option<f64>, user: &'a str, segment: usize) {
        self.advance(life.submit);
        let user = match self.last_user {
            Some((name, number)) if name == user => number,
            _ => {
                let next = self.users.len();
                self.last_user.insert((user, *self.users.entry(user).or_insert(next))).1
            }
        };
        if (life.open || life.end.is_some()) && amount > 0.0 && self.moments.len() < self.origins.len() {
            self.alive.push(Entry { life, amount, limit, segment, user });
        }
    }

    /// The state at each origin.
    pub fn finish(mut self) -> Vec<Moment> {
        self.advance(i64::MAX);
        self.moments
    }

    /// Takes the state at each origin up to a time.
    fn advance(&mut self, time: i64) {
        while let Some(&origin) = self.origins.get(self.moments.len()).filter(|&&origin| origin <= time) {
            self.finished.resize(self.users.len(), Vec::new());
            let ended = self.alive.extract_if(.., |entry| entry.life.reach() < origin);
            let mut ended: Vec<_> = ended.filter(|entry| entry.life.reach() >= origin - MEMORY).collect();
            ended.sort_by_key(|entry| entry.life.end);
            for Entry { life, limit, user, .. } in ended {
                if let Life { submit, start: Some(start), end: Some(end), .. } = life {
                    let jobs = &mut self.finished[user];
                    if jobs.len() == REMEMBERED {
                        jobs.remove(0);
                    }
                    jobs.push(Finished {
                        end,
                        wait: (start - submit) as f64,
                        run: (end - start) as f64,
                        limit,
                    });
                }
            }
            self.moments.push(Moment::new(origin, &self.alive, &self.finished, self.most));
        }
    }
}

impl Moment {
    fn new(origin: i64, alive: &[Entry], finished: &[Vec<Finished>], most: usize) -> Self {
        let (mut amounts, mut by_user) = ([0.0; 2], vec![[0.0; 2]; finished.len()]);
        let mut cohorts = Vec::new();
        // Ages within a factor of about 1.4 are alike.
        let kind = |entry: &Entry| {
            let start = entry.started_before(origin);
            (
                entry.user,
                entry.segment,
                entry.limit,
                start.is_some(),
                (origin - start.unwrap_or(entry.life.submit)).saturating_pow(2).max(1 << 18).ilog2(),
            )
        };
        for jobs in alive.chunk_by(|a, b| a.user == b.user && kind(a) == kind(b)) {
            let (entry, amount) = (jobs[0], jobs.iter().map(|job| job.amount).sum());
            let state = usize::from(entry.started_before(origin).is_some());
            let (finished, user_amounts) = Default::default();
            cohorts.push(Cohort {
                entry,
                jobs: jobs.len() as f64,
                amount,
                ahead: amounts[0],
                finished,
                user_amounts,
            });
            amounts[state] += amount;
            by_user[entry.user][state] += amount;
        }
        let group = |cohort: &Cohort| (cohort.entry.segment, cohort.entry.started_before(origin).is_some());
        cohorts.sort_by_key(group);
        cohorts.chunk_by_mut(|a, b| group(a) == group(b)).for_each(|cohorts| thin(cohorts, most / 2));
        cohorts.retain(|cohort| cohort.amount > 0.0);
        for cohort in &mut cohorts {
            cohort
                .finished
                .extend(finished[cohort.entry.user].iter().filter(|job| job.end >= origin - MEMORY));
            cohort.user_amounts = by_user[cohort.entry.user];
        }
        cohorts.shrink_to_fit();
        Self { origin, cohorts, amounts }
    }
}

/// Leaves about `most` cohorts with any amount. Large ones stay, and each run of small ones goes to its largest.
fn thin(cohorts: &mut [Cohort], most: usize) {
    if cohorts.len() <= most {
        return;
    }
    let portion = cohorts.iter().map(|cohort| cohort.amount).sum::<f64>() / most as f64;
    let (mut keeper, mut gathered) = (None::<(usize, f64)>, 0.0);
    for index in 0..cohorts.len() {
        let amount = cohorts[index].amount;
        if amount < portion / 2.0 {
            keeper = keeper.filter(|&(_, largest)| largest >= amount).or(Some((index, amount)));
            gathered += std::mem::take(&mut cohorts[index].amount);
        }
        if (gathered >= portion || index + 1 == cohorts.len())
            && let Some((keeper, _)) = keeper.take()
        {
            cohorts[keeper].amount = std::mem::take(&mut gathered);
        }
    }
}
