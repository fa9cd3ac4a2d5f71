//! The settings that take one of a few words, each as an enum. Logic matches on the variant, and
//! the spelling that a user types is written only here.

use super::typed::SettingChoice;

macro_rules! choices {
    ($(
        $(#[$doc:meta])*
        $name:ident { $($variant:ident = $spelling:literal,)* } $(unsupported $others:tt)?;
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($variant,)*
        }

        impl SettingChoice for $name {
            const VARIANTS: &[$name] = &[$($name::$variant),*];
            const SPELLINGS: &[&str] = &[$($spelling),*];
            $(const UNSUPPORTED: &[&str] = &$others;)?
        }
    )*};
}

choices! {
    /// A switch of the real engine that Weir supports only when it is off.
    OnlyOff {
        False = "false",
    } unsupported ["true"];

    /// Flink's `RuntimeExecutionMode`.
    RuntimeMode {
        Streaming = "streaming",
        Batch = "batch",
    } unsupported ["automatic"];

    /// Whether a failed CAST gives NULL, as it did before Flink 1.15.
    LegacyCastBehaviour {
        Disabled = "DISABLED",
        Enabled = "ENABLED",
    };

    /// What a sink does with NULL in a NOT NULL column.
    NotNullEnforcer {
        Error = "ERROR",
        Drop = "DROP",
    };

    /// What a sink does with text that does not fit the length of its column.
    TypeLengthEnforcer {
        Ignore = "IGNORE",
        TrimPad = "TRIM_PAD",
        Error = "ERROR",
    };

    /// Whether an operator puts the changes of each key in order before an upsert sink.
    UpsertMaterialize {
        Auto = "AUTO",
        None = "NONE",
        Force = "FORCE",
    };

    /// Whether a local aggregate runs before the shuffle.
    AggregatePhaseStrategy {
        OnePhase = "ONE_PHASE",
        TwoPhase = "TWO_PHASE",
        Auto = "AUTO",
    };

    /// Flink's `CheckpointingMode`: whether a barrier blocks its input until the others arrive.
    CheckpointingMode {
        ExactlyOnce = "EXACTLY_ONCE",
        AtLeastOnce = "AT_LEAST_ONCE",
    };

    /// The family of algorithms by which a running job is saved.
    SnapshotAlgorithm {
        Barriers = "barriers",
        ChandyLamport = "chandy-lamport",
        StopTheWorld = "stop-the-world",
    };

    /// A step of the checkpoint protocol to leave out, to show what that step is for.
    LeftOutStep {
        Nothing = "nothing",
        Alignment = "alignment",
        ChannelState = "channel-state",
        Timers = "timers",
    };

    /// How long a failed job waits before it restarts. The last three all mean that it does not.
    RestartStrategyType {
        ExponentialDelay = "exponential-delay",
        FixedDelay = "fixed-delay",
        FailureRate = "failure-rate",
        None = "none",
        Off = "off",
        Disable = "disable",
    };

    /// Which tasks restart when one fails.
    FailoverStrategy {
        Region = "region",
        Full = "full",
    };

    /// Whether a standby JobManager can take over.
    HighAvailabilityMode {
        None = "NONE",
        ZooKeeper = "zookeeper",
    } unsupported ["kubernetes"];

    /// What the sink promises, in place of what its connector would.
    SinkKind {
        Transactional = "transactional",
        Plain = "plain",
        Upsert = "upsert",
        Append = "append",
    };

    /// Where keyed state is kept: on the heap, or in an LSM tree.
    StateBackendType {
        HashMap = "hashmap",
        RocksDb = "rocksdb",
        ForSt = "forst",
    };

    /// Whether the writer or the readers of a lake table pay for a change.
    LakeWriteMode {
        CopyOnWrite = "copy-on-write",
        MergeOnRead = "merge-on-read",
    };

    /// How keyed rows are dealt out to the subtasks of an aggregate.
    Partitioner {
        Hash = "hash",
        RoundRobin = "round-robin",
        TwoChoices = "two-choices",
        HybridWhole = "hybrid-whole",
        HybridSpread = "hybrid-spread",
    };

    /// Which rows an overloaded job drops.
    SheddingMode {
        Off = "off",
        Random = "random",
        Semantic = "semantic",
        Window = "window",
    };

    /// The policy that chooses the parallelism of each operator.
    AutoscalerType {
        Off = "off",
        Ds2 = "ds2",
        Threshold = "threshold",
    };

    /// How a key is assigned to a subtask.
    KeyOwnership {
        KeyGroups = "key-groups",
        Modulo = "modulo",
        Consistent = "consistent",
    };

    /// How key groups move between the subtasks of a running operator.
    MigrationStrategy {
        StopAndRestart = "stop-and-restart",
        PartialPause = "partial-pause",
        ProActive = "pro-active",
        Fluid = "fluid",
    };

    /// How one task is replaced while the others keep running.
    StandbyMode {
        Off = "off",
        Passive = "passive",
        Active = "active",
        UpstreamBackup = "upstream-backup",
    };

    /// Who makes the moves of a system of processes.
    MoveSchedule {
        Seed = "seed",
        Hand = "hand",
    };
}
