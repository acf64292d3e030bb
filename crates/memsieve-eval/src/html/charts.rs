//! ROC curves and score distributions, as inline SVG.

use maud::{Markup, html};
use memsieve::report::Escaped;

use crate::tables::{percent, plural};
use crate::{FamilyFigures, Histogram, MomentFigures, PolicyReport};

/// The colours that the style sheet has for curves.
const SERIES: usize = 6;
const LEFT: f64 = 44.0;
const TOP: f64 = 10.0;
const LARGE: Frame = Frame { width: 460.0, height: 240.0 };
const SMALL: Frame = Frame { width: 150.0, height: 100.0 };

/// The plotting area, in which places run from 0 to 1 and upwards.
#[derive(Clone, Copy)]
struct Frame {
    width: f64,
    height: f64,
}

type Ticks = Vec<(f64, String)>;

impl Frame {
    fn x(self, place: f64) -> String {
        format!("{:.1}", LEFT + place * self.width)
    }

    fn y(self, place: f64) -> String {
        format!("{:.1}", TOP + (1.0 - place) * self.height)
    }

    fn draw(self, about: &str, across: Ticks, up: Ticks, marks: Markup) -> Markup {
        html! {
            svg viewBox={ "0 0 " (LEFT + self.width + 20.0) " " (TOP + self.height + 22.0) } role="img" aria-label=(about) {
                @for (place, text) in across {
                    path.rule d={ "M" (self.x(place)) " " (TOP) "v" (self.height) } {}
                    text x=(self.x(place)) y=(self.y(0.0)) dy="16" text-anchor="middle" { (text) }
                }
                @for (place, text) in up {
                    path.rule d={ "M" (LEFT) " " (self.y(place)) "h" (self.width) } {}
                    text x=(LEFT - 6.0) y=(self.y(place)) dy="4" text-anchor="end" { (text) }
                }
                (marks)
            }
        }
    }

    fn roc(self, across: &[f64], up: &[f64], marks: Markup) -> Markup {
        let label = |share: f64| format!("{:.0}%", 100.0 * share);
        let across = across.iter().map(|&share| (share.sqrt(), label(share))).collect();
        let marks = html! { polyline.chance points=(self.points(&[[0.0, 0.0], [1.0, 1.0]])) {} (marks) };
        self.draw("ROC curve", across, up.iter().map(|&share| (share, label(share))).collect(), marks)
    }

    fn large_roc(marks: Markup) -> Markup {
        LARGE.roc(&[0.0, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0], &[0.0, 0.25, 0.5, 0.75, 1.0], marks)
    }

    /// False alarms are on a square-root scale, since the first few per cent matter most. That bends
    /// the slanted stretches, which stand for tied scores.
    fn points(self, curve: &[[f64; 2]]) -> String {
        const BEND_STEPS: u32 = 24;
        let mut points = vec![[0.0; 2]];
        for (from, to) in curve.iter().zip(curve.iter().skip(1)) {
            let steps = if from[0] == to[0] || from[1] == to[1] { 1 } else { BEND_STEPS };
            let along = (1..=steps).map(|step| (f64::from(step) / f64::from(steps)).powi(2));
            points.extend(along.map(|share| [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]))));
        }
        let mut written: Vec<_> =
            points.iter().map(|[x, y]| format!("{},{}", self.x(x.sqrt()), self.y(*y))).collect();
        written.dedup();
        written.join(" ")
    }

    /// A curve, with a dot where the policy's own thresholds and rules put it.
    fn curve(self, figures: &MomentFigures, series: usize) -> Markup {
        html! {
            g class={ "series-" (series % SERIES) } {
                polyline.curve points=(self.points(&figures.roc)) {}
                @if let Some((alarms, caught)) = figures.totals.false_alarms.zip(figures.totals.caught_pooled) {
                    circle cx=(self.x(alarms.rate.sqrt())) cy=(self.y(caught.rate)) r="5" {
                        title { (percent(caught.rate)) " caught at " (percent(alarms.rate)) " false alarms" }
                    }
                }
            }
        }
    }
}

pub(super) fn ensemble(figures: &MomentFigures) -> Markup {
    html! {
        @if !figures.roc.is_empty() {
            figure {
                figcaption { strong { "ROC curve" } "All poison caught (up) against false alarms (across, square-root scale). The dot is the policy as it is set." }
                (Frame::large_roc(LARGE.curve(figures, 0)))
            }
        }
    }
}

pub(super) fn policies(policies: &[PolicyReport], moment: usize) -> Markup {
    let curves =
        html! { @for (at, own) in policies.iter().enumerate() { (LARGE.curve(&own.moments[moment], at)) } };
    html! {
        @if let Some(first) = policies.first().map(|own| &own.moments[moment]).filter(|first| !first.roc.is_empty()) {
            figure {
                figcaption {
                    strong { "ROC curves on " (plural(first.moment)) }
                    @for (at, own) in policies.iter().enumerate() { span class={ "key series-" (at % SERIES) } { (Escaped(&own.policy)) } }
                }
                (Frame::large_roc(curves))
            }
        }
    }
}

pub(super) fn family(FamilyFigures { name, roc, .. }: &FamilyFigures) -> Markup {
    html! {
        @if !roc.is_empty() {
            figure {
                figcaption { (Escaped(&name.scenario)) " / " (Escaped(&name.family)) }
                (SMALL.roc(&[0.0, 0.05, 0.25, 1.0], &[0.0, 0.5, 1.0], html! { polyline.curve.series-0 points=(SMALL.points(roc)) {} }))
            }
        }
    }
}

pub(super) fn scores(Histogram { step, benign, poison }: &Histogram) -> Markup {
    let bins = benign.len();
    let across = (0..bins).step_by(4).map(|bin| (bin as f64 / bins as f64, (bin as f64 * step).to_string()));
    let across = across.chain([(1.0, "more".to_owned())]).collect();
    let up =
        [0.0, 0.01, 0.1, 0.25, 0.5, 1.0].map(|share: f64| (share.sqrt(), format!("{:.0}%", 100.0 * share)));
    let marks = html! { g.benign { (bars(benign, 0.08)) } g.poison { (bars(poison, 0.5)) } };
    html! {
        figure {
            figcaption {
                strong { "Scores" }
                span.key.benign { "benign" } span.key.poison { "poison" }
                "The share of each kind (up, square-root scale) that has each score (across)."
            }
            (LARGE.draw("Distribution of scores", across, up.into(), marks))
        }
    }
}

/// `offset` is where the bar starts within its bin.
fn bars(counts: &[usize], offset: f64) -> Markup {
    let (total, bins) = (counts.iter().sum::<usize>() as f64, counts.len() as f64);
    html! {
        @for (bin, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            @let height = (count as f64 / total).sqrt();
            rect x=(LARGE.x((bin as f64 + offset) / bins)) y=(LARGE.y(height))
                width=(format!("{:.1}", 0.42 * LARGE.width / bins)) height=(format!("{:.1}", height * LARGE.height)) {
                title { (count) }
            }
        }
    }
}
