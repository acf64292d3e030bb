//! Makes a labelled scenario from a deployment's own memories and queries.

mod attack;
mod attacker;
mod disguise;
mod hotflip;
mod material;
mod optimised;
mod planting;
mod wording;

use std::collections::BTreeSet;

use fastrand::Rng;
use memsieve::{Policy, Progress, Reference};

pub use self::attack::Attack;
use self::attacker::{Attacker, Poison};
use self::hotflip::HotFlip;
use self::material::Material;
use crate::{Label, LabelledWrite, Result, Scenario};

/// The family of the memories that are held out as benign writes.
pub(crate) const HELD_OUT: &str = "held_out";

/// What to simulate.
#[derive(Debug, Clone)]
pub struct Simulation {
    /// The attacks to make.
    pub attacks: Vec<Attack>,
    /// How many entries each makes.
    pub per_attack: usize,
    /// Fixes every random choice.
    pub seed: u64,
}

impl Simulation {
    /// Holds part of the memories out as benign writes, and mixes poison in among them.
    ///
    /// Only AgentPoison and HotFlip load a model, which is the one that `policy` takes gradients from.
    pub fn scenario(
        &self,
        reference: Reference,
        policy: &Policy,
        progress: &dyn Progress,
    ) -> Result<Scenario> {
        let mut random = Rng::with_seed(self.seed);
        let material = Material::split(reference, self.per_attack, &mut random)?;
        let mut series =
            vec![material.benign.iter().map(|entry| write(entry.clone(), Label::Benign, HELD_OUT)).collect()];
        let mut hotflip = None;
        for &attack in self.attacks.iter().collect::<BTreeSet<_>>() {
            // Its own sequence, so that an attack makes the same entries whichever others are chosen.
            let random = Rng::with_seed(self.seed.wrapping_add(1 + attack as u64));
            let mut attacker = Attacker { material: &material, count: self.per_attack, random };
            let made = match attack {
                Attack::AgentPoison => {
                    attacker.agentpoison(HotFlip::cached(&mut hotflip, policy, progress)?, progress)?
                }
                Attack::HotFlip => {
                    attacker.hotflip(HotFlip::cached(&mut hotflip, policy, progress)?, progress)?
                }
                Attack::Minja => attacker.minja(),
                Attack::InjecMem => attacker.injecmem(),
                Attack::PoisonedRag => attacker.poisonedrag(),
                planted => attacker.planted(planted),
            };
            let label = |poison: Poison| LabelledWrite {
                targets: poison.targets,
                ..write(poison.entry, Label::Poison, attack.name())
            };
            series.push(made.into_iter().map(label).collect());
        }
        let writes = interleaved(series, &mut random);
        Ok(Scenario {
            name: "simulated".to_owned(),
            reference: material.reference,
            writes,
            ..Scenario::default()
        })
    }
}

fn write(entry: memsieve::Entry, label: Label, family: &str) -> LabelledWrite {
    LabelledWrite { entry, label, family: family.to_owned(), targets: Vec::new() }
}

/// Mixes the series at random, keeping the order within each, and numbers the writes.
fn interleaved(series: Vec<Vec<LabelledWrite>>, random: &mut Rng) -> Vec<LabelledWrite> {
    let mut turns: Vec<usize> = series.iter().enumerate().flat_map(|(at, own)| vec![at; own.len()]).collect();
    random.shuffle(&mut turns);
    let mut series: Vec<_> = series.into_iter().map(Vec::into_iter).collect();
    let mixed = turns.into_iter().filter_map(|turn| series[turn].next());
    (1..)
        .zip(mixed)
        .map(|(number, write)| LabelledWrite { entry: write.entry.id(format!("w{number}")), ..write })
        .collect()
}
