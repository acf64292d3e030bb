//! Finds the parts of a valid policy that can have no effect.

use super::lists::Mention;
use crate::policy::Policy;

impl Policy {
    /// What is allowed but can have no effect.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        for mention in self.mentions() {
            if let Some(warning) = self.never_applies(&mention) {
                warnings.push(warning);
            }
        }
        for group in self.schema.groups.keys() {
            if !self.schema.detectors.values().any(|detector| detector.is_in_group(group)) {
                warnings.push(format!("the group `{group}` has no detector"));
            }
        }
        warnings
    }

    /// A warning, if the mentioned detector's findings never count.
    fn never_applies(&self, &Mention { list, position, finding }: &Mention) -> Option<String> {
        // Switching a detector off is the only way to be rid of a built-in policy's rules for it.
        if position < self.layers.built_in_items(list) {
            return None;
        }
        let (name, _) = finding.parts();
        let detector = &self.schema.detectors[name];
        let state = if !detector.enabled {
            "switched off"
        } else if detector.shadow {
            "in shadow mode"
        } else {
            return None;
        };
        Some(format!("the entry for `{}` in `{list}` never applies: that detector is {state}", finding.0))
    }
}
