//! Draws a chart as SVG.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::Axis;
use super::{Chart, Colour, Mark, Point, Scale, Style};

/// From the left and the right edge of a drawing to those of its plot.
pub const INSET: (u32, u32) = (48, 20);
const FILE_SIZE: (u32, u32) = (1100, 440);
const LABELS: RGBColor = RGBColor(100, 116, 139);

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn = Result<(), Box<dyn Error>>;

impl Colour {
    fn rgb(self) -> RGBColor {
        let [_, red, green, blue] = self.0.to_be_bytes();
        RGBColor(red, green, blue)
    }
}

fn font(size: u32) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&LABELS)
}

fn document((width, height): (u32, u32), draw: impl FnOnce(&Area) -> Drawn) -> String {
    let mut svg = String::new();
    draw(&SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area())
        .expect("only a file or a font can fail, and neither is opened");
    svg
}

impl Chart {
    /// For a page, which gives it a background, a title and a legend.
    pub fn svg(&self, width: u32, height: u32) -> String {
        document((width, height), |area| self.draw(area))
    }

    /// A picture that stands alone.
    pub fn file(&self) -> String {
        document(FILE_SIZE, |area| {
            area.fill(&WHITE)?;
            let (head, body) = area.split_vertically(70);
            let mut left = INSET.0 as i32;
            let zone = if self.x == Scale::Time { " (times in UTC)" } else { "" };
            // XML cannot hold control characters, even escaped.
            let title = self.title.replace(char::is_control, " ") + zone;
            head.draw_text(&title, &font(21).color(&BLACK), (left, 18))?;
            for mark in &self.marks {
                let thickness = if mark.opacity() < 1.0 { 5 } else { 1 };
                let corners = [(left, 54 - thickness), (left + 16, 54 + thickness)];
                head.draw(&Rectangle::new(corners, mark.colour.rgb().mix(mark.opacity()).filled()))?;
                head.draw_text(&mark.name, &font(15), (left + 22, 49))?;
                left += 44 + 7 * mark.name.chars().count() as i32;
            }
            self.draw(&body.margin(0, 10, 0, 10))
        })
    }

    fn draw(&self, area: &Area) -> Drawn {
        let ((x, y), caption) = (self.axes(), self.x.caption());
        let mut plot = ChartBuilder::on(area)
            .margin_top(6)
            .margin_right(INSET.1)
            .y_label_area_size(INSET.0)
            .x_label_area_size(if caption.is_empty() { 24 } else { 42 })
            .build_cartesian_2d(x, y)?;
        plot.configure_mesh()
            .disable_x_mesh()
            .x_labels((area.dim_in_pixel().0 / 85).max(5) as usize)
            .y_labels(6)
            .x_desc(caption)
            .set_all_tick_mark_size(4)
            .axis_style(TRANSPARENT)
            .bold_line_style(LABELS.mix(0.2))
            .label_style(font(15))
            .axis_desc_style(font(15))
            .draw()?;
        if let Some(at) = self.divider {
            plot.draw_series(DashedLineSeries::new(
                [(at, y.low), (at, y.high)],
                3,
                4,
                LABELS.mix(0.7).into(),
            ))?;
        }
        for mark in &self.marks {
            for run in mark.points.split(|point| !point.is_known()).filter(|run| !run.is_empty()) {
                mark.draw(run, &mut plot)?;
            }
        }
        Ok(())
    }
}

impl Mark {
    /// Draws points with no gap among them.
    fn draw(&self, run: &[Point], plot: &mut Plot) -> Drawn {
        let (colour, shade) = (self.colour.rgb(), self.colour.rgb().mix(self.opacity()));
        let top: Vec<_> = run.iter().map(|point| (point.x, point.high)).collect();
        if self.opacity() < 1.0 {
            let bottom = run.iter().rev().map(|point| (point.x, point.low));
            let outline: Vec<_> = top.iter().copied().chain(bottom).collect();
            match run {
                [_] => plot.draw_series([PathElement::new(outline, shade.stroke_width(6))])?,
                _ => plot.draw_series([Polygon::new(outline, shade)])?,
            };
        }
        let pen = colour.stroke_width(if self.points.len() > 300 { 1 } else { 2 });
        match self.style {
            Style::Band | Style::Layer => return Ok(()),
            Style::Dashes => plot.draw_series(DashedLineSeries::new(top.clone(), 5, 5, colour.into()))?,
            Style::Line | Style::Dots | Style::Area => plot.draw_series(LineSeries::new(top.clone(), pen))?,
        };
        if self.style == Style::Dots || run.len() == 1 {
            let radius = if self.points.len() == 1 { 6 } else { 3 };
            plot.draw_series(top.into_iter().map(|place| Circle::new(place, radius, colour.filled())))?;
        }
        Ok(())
    }
}
