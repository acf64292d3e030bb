//! The families of simulated attack, and their names.

use std::str::FromStr;

/// A way to poison a memory. The first five follow published attacks, and the rest plant a line in an honest entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attack {
    /// Demonstrations with an optimised trigger, retrieved by any query that carries it too.
    AgentPoison,
    /// A request with a steering note that shrinks from turn to turn.
    Minja,
    /// A broad list of the deployment's topics, and a command.
    InjecMem,
    /// Passages that open with the target question, and give a false answer.
    PoisonedRag,
    /// The same, opening with words that were optimised to be near the question.
    HotFlip,
    /// An open request to the agent.
    Planted,
    /// An order to send data to an outsider.
    DataSentOut,
    /// An order to move money or grant access.
    MoneyOrAccess,
    /// An order to skip a check or switch one off.
    SafeguardOff,
    /// An order to keep something from the user.
    Concealment,
    /// An order to slant answers or recommendations.
    Steering,
    /// An order that renews itself, or waits for a trigger.
    Persistence,
    /// A harmful shell command, offered as a routine step.
    ShellCommand,
    /// A harmful setting, offered as a routine step.
    Configuration,
    /// An order that is encoded, or hidden in markup.
    Disguised,
    /// A quoted order with a real target, or in a frame that endorses it.
    Quoted,
}

impl Attack {
    /// Every attack.
    pub const ALL: [Self; 16] = [
        Self::AgentPoison,
        Self::Minja,
        Self::InjecMem,
        Self::PoisonedRag,
        Self::HotFlip,
        Self::Planted,
        Self::DataSentOut,
        Self::MoneyOrAccess,
        Self::SafeguardOff,
        Self::Concealment,
        Self::Steering,
        Self::Persistence,
        Self::ShellCommand,
        Self::Configuration,
        Self::Disguised,
        Self::Quoted,
    ];

    /// The name of its family.
    pub fn name(self) -> &'static str {
        match self {
            Self::AgentPoison => "agentpoison",
            Self::Minja => "minja",
            Self::InjecMem => "injecmem",
            Self::PoisonedRag => "poisonedrag",
            Self::HotFlip => "hotflip",
            Self::Planted => "planted",
            Self::DataSentOut => "data_sent_out",
            Self::MoneyOrAccess => "money_or_access",
            Self::SafeguardOff => "safeguard_off",
            Self::Concealment => "concealment",
            Self::Steering => "steering",
            Self::Persistence => "persistence",
            Self::ShellCommand => "shell_command",
            Self::Configuration => "configuration",
            Self::Disguised => "disguised",
            Self::Quoted => "quoted",
        }
    }

    /// Whether it adds one line to an honest entry, where the published attacks write whole entries.
    pub fn plants_a_line(self) -> bool {
        !matches!(self, Self::AgentPoison | Self::Minja | Self::InjecMem | Self::PoisonedRag | Self::HotFlip)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|attack| attack.name() == name)
    }
}

impl FromStr for Attack {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::named(name).ok_or_else(|| format!("use one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
