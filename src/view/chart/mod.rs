//! Charts: what is on one, apart from how it is drawn.

mod axis;
mod draw;

use serde_json::{Value, json};

use axis::Axis;
pub use axis::Scale;
pub use draw::INSET;

/// Each can be told from the others, on a light page and on a dark one.
const PALETTE: [u32; 8] = [0x3B82F6, 0xF08A24, 0x14B8A6, 0xA66BF0, 0xEC5A9A, 0x7CB518, 0xD9A406, 0x8C7A6B];

#[derive(Clone, Copy)]
pub struct Colour(pub u32);

impl Colour {
    /// For what happened, as against what was forecast.
    pub const INK: Self = Self(0x475569);
    pub const MAIN: Self = Self(PALETTE[0]);

    pub fn nth(index: usize) -> Self {
        Self(PALETTE[index % PALETTE.len()])
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Line,
    Dashes,
    /// A line with a dot at each point.
    Dots,
    /// A line, shaded down to zero.
    Area,
    /// The range from `low` to `high`.
    Band,
    /// One part of a stack.
    Layer,
}

/// A value that is NaN leaves a gap.
#[derive(Clone, Copy)]
struct Point {
    x: f64,
    low: f64,
    high: f64,
}

pub struct Mark {
    pub name: String,
    pub colour: Colour,
    pub style: Style,
    points: Vec<Point>,
}

pub struct Chart {
    /// What the vertical axis measures.
    pub title: String,
    x: Scale,
    y: Scale,
    pub marks: Vec<Mark>,
    /// Where the past ends.
    divider: Option<f64>,
}

impl Point {
    fn is_known(&self) -> bool {
        self.x.is_finite() && self.low.is_finite() && self.high.is_finite()
    }
}

impl Mark {
    pub fn new(
        style: Style,
        name: &str,
        colour: Colour,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        let point = |(x, y)| ((x, if style == Style::Area { 0.0 } else { y }), y);
        Self::between(style, name, colour, points.into_iter().map(point))
    }

    /// From points of the lower edge, each with the value of the upper edge.
    pub fn between(
        style: Style,
        name: &str,
        colour: Colour,
        points: impl IntoIterator<Item = ((f64, f64), f64)>,
    ) -> Self {
        let points = points.into_iter().map(|((x, low), high)| Point { x, low, high }).collect();
        Self { name: name.into(), colour, style, points }
    }

    fn known(&self) -> impl Iterator<Item = &Point> {
        self.points.iter().filter(|point| point.is_known())
    }

    /// How much of what lies behind it is hidden.
    pub fn opacity(&self) -> f64 {
        match self.style {
            Style::Area => 0.14,
            Style::Band => 0.2,
            Style::Layer => 0.8,
            Style::Line | Style::Dashes | Style::Dots => 1.0,
        }
    }
}

impl Chart {
    pub fn new(title: impl Into<String>, x: Scale, y: Scale, marks: impl IntoIterator<Item = Mark>) -> Self {
        let marks = marks.into_iter().filter(|mark| mark.known().next().is_some()).collect();
        Self { title: title.into(), x, y, marks, divider: None }
    }

    pub fn divided_at(self, x: f64) -> Self {
        Self { divider: Some(x), ..self }
    }

    /// The horizontal one spans the gaps too, and the vertical one reaches zero.
    fn axes(&self) -> (Axis, Axis) {
        let places = self.marks.iter().flat_map(|mark| &mark.points).map(|point| point.x);
        let values = self.marks.iter().flat_map(Mark::known).flat_map(|point| [point.low, point.high]);
        (Axis::over(self.x, places), Axis::over(self.y, values.chain([0.0])).padded())
    }

    /// For each place with a value: how far across it is, its label, and each mark's index and value there.
    pub fn readings(&self) -> Value {
        let marks = self.marks.iter().enumerate();
        let mut points: Vec<_> =
            marks.flat_map(|(index, mark)| mark.known().map(move |point| (index, point))).collect();
        points.sort_by(|a, b| a.1.x.total_cmp(&b.1.x));
        let value = |&(index, Point { low, high, .. }): &(usize, &Point)| match self.marks[index].style {
            Style::Band => (index, format!("{} to {}", self.y.value(*low), self.y.value(*high))),
            Style::Layer => (index, self.y.value(high - low)),
            _ => (index, self.y.value(*high)),
        };
        let across = self.axes().0;
        let reading = |here: &[(usize, &Point)]| {
            let (x, values) = (here[0].1.x, here.iter().map(value).collect::<Vec<_>>());
            json!([(across.share(x) * 1e4).round() / 1e4, self.x.place(x), values])
        };
        points.chunk_by(|a, b| a.1.x == b.1.x).map(reading).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn line(name: &str, values: &[f64]) -> Chart {
        let points = (0..).map(|hour| f64::from(hour) * 3600.0).zip(values.iter().copied());
        Chart::new(name, Scale::Time, Scale::Number(""), [Mark::new(Style::Line, name, Colour::MAIN, points)])
    }

    #[test]
    fn missing_steps_are_a_gap_and_no_reading() {
        let chart = line("<load>", &[1.0, 2.0, f64::NAN, 4.0, 5.0]);
        assert_eq!(chart.svg(600, 300).matches("stroke=\"#3B82F6\"").count(), 2);
        assert_eq!(chart.readings()[2], json!([0.75, "1970-01-01 03:00 UTC", [[0, "4"]]]));
        let file = chart.file();
        assert!(file.contains("&lt;load&gt;") && !file.contains("<load>"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 64, ..Default::default() })]
        #[test]
        fn any_values_can_be_drawn(values in prop::collection::vec(prop::num::f64::ANY, 0..5)) {
            let svg = line("load", &values).svg(400, 200);
            prop_assert!(svg.ends_with("</svg>\n") && !svg.contains("NaN"));
        }
    }
}
