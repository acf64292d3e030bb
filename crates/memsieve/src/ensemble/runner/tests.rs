//! Deadlines, hung threads and rests, with real threads.

use std::sync::mpsc;
use std::thread::sleep;
use std::time::Instant;

use super::call::POLL;
use super::health::{MAX_FAILURES, REST};
use super::*;

const DEADLINE: Duration = Duration::from_millis(300);

fn kind<T>(pending: Pending<T>) -> Option<FailureKind> {
    match pending.wait() {
        Err(Failure::Failed(kind, _)) => Some(kind),
        _ => None,
    }
}

/// A call that goes on until the sender is dropped.
fn hang(runner: &Runner) -> (mpsc::Sender<()>, Pending<bool>) {
    let (release, blocked) = mpsc::channel();
    (release, runner.start(Lane::InTurn, DEADLINE, move |_| Ok(blocked.recv().is_ok())))
}

#[test]
fn neither_queueing_nor_the_hosts_work_counts() {
    let runner = Runner::new("test").unwrap();
    let slow_host = |clock: &Clock| {
        clock.paused(|| {
            sleep(DEADLINE * 2);
            Ok(())
        })
    };
    let calls: Vec<_> = (0..=THREADS).map(|_| runner.start(Lane::InTurn, DEADLINE, slow_host)).collect();
    assert!(calls.into_iter().all(|call| kind(call).is_none()));
}

#[test]
fn a_queued_call_is_refused_once_every_thread_hangs_and_the_threads_can_return() {
    let runner = Runner::new("test").unwrap();
    let (releases, hung): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
    let queued = runner.start(Lane::InTurn, DEADLINE, |_| Ok(()));
    assert!(hung.into_iter().all(|call| kind(call) == Some(FailureKind::Deadline)));
    assert_eq!(kind(queued), Some(FailureKind::Suspended));

    drop(releases);
    while !runner.health.lock().running[Lane::InTurn as usize].is_empty() {
        sleep(POLL);
    }
    runner.health.lock().failures_in_a_row = 0;
    assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), None);
}

#[test]
fn calls_that_hang_ahead_of_their_turn_leave_the_other_lane_free() {
    let runner = Runner::new("test").unwrap();
    let start_hanging = |_| {
        let (release, blocked) = mpsc::channel::<()>();
        (release, runner.start(Lane::Ahead, DEADLINE, move |_| Ok(blocked.recv().is_ok())))
    };
    let _hung: Vec<_> = (0..THREADS).map(start_hanging).collect();
    assert_eq!(kind(runner.start(Lane::Ahead, DEADLINE, |_| Ok(()))), Some(FailureKind::Suspended));
    assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), None);
}

#[test]
fn calls_that_hang_are_noticed_even_if_nobody_waits_for_them() {
    let runner = Runner::new("test").unwrap();
    let (_releases, _unwatched): (Vec<_>, Vec<_>) = (0..THREADS).map(|_| hang(&runner)).unzip();
    assert_eq!(kind(runner.start(Lane::InTurn, DEADLINE, |_| Ok(()))), Some(FailureKind::Suspended));
}

#[test]
fn a_detector_that_keeps_failing_is_rested_and_then_tried_again() {
    let runner = Runner::new("test").unwrap();
    for _ in 0..MAX_FAILURES {
        assert_eq!(
            kind(runner.start(Lane::InTurn, REST, |_| Err::<(), _>(Error::failed("no")))),
            Some(FailureKind::Error)
        );
    }
    assert_eq!(kind(runner.start(Lane::InTurn, REST, |_| Ok(()))), Some(FailureKind::Suspended));
    runner.health.lock().last_failure = Instant::now().checked_sub(REST);
    assert_eq!(kind(runner.start(Lane::InTurn, REST, |_| Ok(()))), None);
}
