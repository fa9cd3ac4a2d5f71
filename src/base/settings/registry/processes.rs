//! The settings of a system of plain processes.

use crate::base::limits;
use crate::base::settings::choices::MoveSchedule;
use crate::base::settings::typed::{FLAG, NAMES, NameList, count, duration_from_ms, one_of};
use crate::base::time::Duration;

settings! {
    for Processes;

    MARKERS: bool =
        "weir.processes.markers",
        "Markers",
        FLAG.or("true"),
        "Off, each process and channel is saved as it stands at a moment of its own, and tells \
         no other.";

    FIFO: bool =
        "weir.processes.fifo",
        "FIFO channels",
        FLAG.or("true"),
        "Off, a message or marker may overtake another in its channel.";

    SCHEDULE: MoveSchedule =
        "weir.processes.schedule",
        "Moves made by",
        one_of().or("seed"),
        "By hand, nothing happens but the scenario's actions. The seed also sends, delivers and \
         starts the snapshot.";

    STARTERS: NameList =
        "weir.processes.starters",
        "Who starts",
        NAMES.or("any"),
        "The processes that start the snapshot when the seed is in charge. With `any` it picks \
         one, unless an action has.";

    START_AFTER: Duration =
        "weir.processes.start-after",
        "Start after",
        duration_from_ms(1).or("3 s"),
        "When they start. With 0, only an action starts the snapshot.";

    MESSAGES: u32 =
        "weir.processes.messages",
        "Messages",
        count(0, limits::MOVES.max).or("16"),
        "How many messages the seed sends.";

    MESSAGE_LATENCY: Duration =
        "weir.processes.latency",
        "Latency",
        duration_from_ms(1).or("2 s"),
        "The time that the seed gives a message to cross a channel, give or take 70%.";
}
