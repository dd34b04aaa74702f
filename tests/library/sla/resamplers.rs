use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::seq::IndexedRandom;
use tracecast::ml::classify::Examples;
use tracecast::ml::points::distance;
use tracecast::ml::resample::{Resampler, cleaning};
use tracecast::ml::rng;

use super::{reference, reference_rows};

fn expected(examples: &Examples, pointer: &str) -> Examples {
    let kept: Vec<usize> = reference(pointer);
    assert!(kept.len() < examples.len(), "{pointer} should remove something");
    examples.select(kept)
}

#[test]
fn deterministic_resamplers_keep_the_rows_that_imbalanced_learn_keeps() {
    let (examples, _) = reference_rows();
    for name in ["near-miss-1", "near-miss-2", "near-miss-3"] {
        let resampler: Resampler = serde_json::from_value(name.into()).unwrap();
        assert!(
            resampler.apply(&examples, &mut rng(0, 0)) == expected(&examples, &format!("/kept/{name}")),
            "{name}"
        );
    }
    assert!(cleaning::without_tomek_links(&examples, None) == expected(&examples, "/tomek"));
    assert!(cleaning::edited(&examples) == expected(&examples, "/edited"));
}

#[test]
fn one_sided_selection_from_the_same_start_keeps_what_imbalanced_learn_keeps() {
    let (examples, _) = reference_rows();
    let majority = examples.class(false);
    for case in 0..3 {
        let start: usize = reference(&format!("/one_sided/{case}/start"));
        let seed = (0..).find(|&seed| majority.choose(&mut rng(seed, 0)) == Some(&start)).unwrap();
        let kept = Resampler::OneSidedSelection.apply(&examples, &mut rng(seed, 0));
        assert!(kept == expected(&examples, &format!("/one_sided/{case}/kept")), "case {case}");
    }
}

/// How far along the line from `from` to `to` a point lies, if it is on it.
fn place_on_line(point: &[f64], from: &[f64], to: &[f64]) -> Option<f64> {
    let (gone, whole) = (distance(from, point), distance(from, to));
    (gone + distance(point, to) - whole < 1e-12).then(|| gone / whole.max(1e-300))
}

#[test]
fn borderline_and_adasyn_breed_from_the_rows_that_imbalanced_learn_picks() {
    let (examples, _) = reference_rows();
    let in_danger: Vec<usize> = reference("/in_danger");
    for (resampler, may_cross) in [(Resampler::Borderline1, false), (Resampler::Borderline2, true)] {
        let (bred, mut crossed) = (resampler.apply(&examples, &mut rng(0, 0)), false);
        for child in bred.rows().skip(examples.len()) {
            let is_between = |label: bool, reach: f64| {
                let on_line = |parent: usize, other: usize| {
                    place_on_line(child, examples.row(parent), examples.row(other))
                };
                let others = examples.class(label);
                in_danger.iter().any(|&parent| {
                    others.iter().any(|&other| on_line(parent, other).is_some_and(|at| at <= reach))
                })
            };
            if !is_between(true, 1.0) {
                assert!(is_between(false, 0.5), "{resampler:?} made {child:?}");
                crossed = true;
            }
        }
        assert_eq!(crossed, may_cross);
    }
    assert_eq!(Resampler::Adasyn.apply(&examples, &mut rng(0, 0)).len(), reference::<usize>("/adasyn_rows"));
}

/// Few distinct values, so that repeats, ties and contradictions are common. Either class may be the rarer.
fn any_examples() -> impl Strategy<Value = Examples> {
    let rows = |share| prop::collection::vec(((0..6, 0..40), prop::bool::weighted(share)), 1..70);
    prop_oneof![rows(0.2), rows(0.85)].prop_map(|rows| {
        let inputs = rows.iter().flat_map(|&((a, b), _)| [f64::from(a), f64::from(b)]).collect();
        Examples::new(2, inputs, rows.iter().map(|row| row.1).collect())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_resampler_keeps_its_promises(examples in any_examples(), seed: u64) {
        use Resampler::*;
        let rare = 2 * examples.class(true).len() <= examples.len();
        let (minority, majority) = (examples.class(rare), examples.class(!rare));
        for resampler in Resampler::ALL {
            let after = resampler.apply(&examples, &mut rng(seed, 0));
            prop_assert_eq!(&after, &resampler.apply(&examples, &mut rng(seed, 0)));
            let (few, many) = (after.class(rare).len(), after.class(!rare).len());
            if minority.len() < 2 || resampler == None {
                prop_assert_eq!(&after, &examples);
                continue;
            }
            prop_assert!(few > 0 && many > 0, "{:?} emptied a class", resampler);
            match resampler {
                RandomOver | Smote => prop_assert_eq!((few, many), (majority.len(), majority.len())),
                Borderline1 | Borderline2 => prop_assert!(few == many || few == minority.len()),
                Adasyn => prop_assert!(few.abs_diff(many) <= minority.len() || few == minority.len()),
                RandomUnder | NearMiss1 | NearMiss2 => prop_assert_eq!((few, many), (minority.len(), minority.len())),
                NearMiss3 | OneSidedSelection => prop_assert!(few == minority.len() && many <= majority.len()),
                _ => prop_assert!(few.max(many) <= majority.len()),
            }
            if matches!(resampler, RandomOver | Smote | Borderline1 | Borderline2 | Adasyn) {
                prop_assert_eq!(&after.select(0..examples.len()), &examples);
            }
            let invents = matches!(resampler, Smote | Borderline1 | Borderline2 | Adasyn | SmoteTomek | SmoteEnn);
            let partners = if resampler == Borderline2 { (0..examples.len()).collect() } else { minority.clone() };
            for (row, &label) in after.rows().zip(after.labels()) {
                let is_given = examples.class(label).into_iter().any(|own| examples.row(own) == row);
                let is_bred = || minority.iter().any(|&from| {
                    partners.iter().any(|&to| place_on_line(row, examples.row(from), examples.row(to)).is_some())
                });
                prop_assert!(is_given || (invents && label == rare && is_bred()), "{:?} made {:?}", resampler, row);
            }
        }
    }
}
